package simtest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

var (
	markWaitsForRoom   = newMark("at rest, a task waits for room")
	markWaitsForQuota  = newMark("at rest, a task waits for quota")
	markGangWaits      = newMark("at rest, a gang waits")
	markWaitsForBudget = newMark("at rest, an operation waits for the budget")
	markWaitsForFit    = newMark("at rest, a task goes on because its new version would not fit")
	markHaltStands     = newMark("at rest, a rollout stays halted")
	markHaltRetried    = newMark("a user runs a halted job again, once its cause has passed")
)

// settling judges one job of a cluster that is at rest.
type settling struct {
	w   *world
	e   *shard.Entitlement
	job *shard.Job

	// hindered says that something true keeps the rollout from completing.
	hindered bool
	// heldBack says that a task is not replaced only because the rollout is halted.
	heldBack bool
}

func (s *settling) complaint() string {
	job := s.job

	var complaint string
	switch {
	case job.Deleting:
		return "has not been deleted"
	case job.Parent != "" && s.e.Job(job.Parent) == nil:
		return "is the step of a job that is gone"
	case job.Stopped && countTasks(job, isPlaced) > 0:
		return "is stopped, and has tasks"
	case job.Stopped:
	case len(job.Newest().LacksSecrets) > 0:
		s.w.users.putSecret(s.e.Name, "last")
		return "lacks a secret that has been put"
	case job.Preparing():
		return cmp.Or(s.stepComplaint(), s.statusComplaint())
	case job.Rollout.AwaitsPromotion:
		s.w.mark(markAwaitsUser)
		s.w.users.promote(newestOf(job).ID())
		return "awaits a promotion that never takes effect"
	case newestOf(job).Opportunistic:
		return s.guestComplaint()
	case typeOf(job) == structs.JobSystem:
		complaint = s.systemComplaint()
	default:
		complaint = s.countedComplaint()
	}
	return cmp.Or(complaint, s.statusComplaint(), s.rolloutComplaint(complaint == ""))
}

func (s *settling) halted() bool { return s.job.Rollout.State == structs.RolloutHalted }

// nextSpec returns what a task would run if it were placed. A halted rollout spreads no further.
func (s *settling) nextSpec(task *shard.Task) *structs.Job {
	if onTrial(s.job) && !task.Canary {
		return provenOf(s.job)
	}
	if number := cmp.Or(task.Version, s.job.Proven); s.job.Preparing() && number != 0 {
		return &s.job.Version(number).Spec
	}
	if number := cmp.Or(task.Version, s.job.Proven); s.halted() && s.job.Reverted == nil && number != 0 && typeOf(s.job) != structs.JobBatch {
		// A change of require alone holds even then.
		older, newest := &s.job.Version(number).Spec, newestOf(s.job)
		runsSame := reflect.DeepEqual(&older.TaskSpec, &newest.TaskSpec)
		if !runsSame || typeOf(s.job) == structs.JobSystem || slices.Equal(older.Require, newest.Require) {
			return older
		}
	}
	return newestOf(s.job)
}

func (s *settling) hinder(mark Mark) string {
	s.hindered = true
	s.w.mark(mark)
	return ""
}

func (s *settling) countedComplaint() string {
	for index := range s.job.Span() {
		if complaint := s.taskComplaint(s.job.Task(index), index < s.job.Count); complaint != "" {
			return fmt.Sprintf("has task %d, which %s: %+v", index, complaint, *s.job.Task(index))
		}
	}
	return ""
}

func (s *settling) taskComplaint(task *shard.Task, wanted bool) string {
	running := isPlaced(task) && !isDown(s.e.Machine(task.Placement.Machine))

	switch {
	case running && typeOf(s.job) == structs.JobBatch:
		return "has not finished"
	case running:
		return s.runningComplaint(task, wanted)
	case !wanted && isPlaced(task):
		return "is surplus, and stays on a dead machine"
	case !wanted || task.Outcome == structs.TaskSucceeded:
		return ""
	case task.Outcome == structs.TaskFailed && task.Failures <= *newestOf(s.job).Retries:
		return "has failed with a retry left"
	case task.Outcome == structs.TaskFailed:
		s.hindered = true
		return ""
	}
	return s.waitingComplaint(task)
}

// waitingComplaint checks that a promise is met whenever the fleet can meet it.
func (s *settling) waitingComplaint(task *shard.Task) string {
	p, spec, waiting := s.prospect(task), s.nextSpec(task), unhoused(s.e, s.job)

	if spec.Opportunistic {
		return s.offerComplaint(spec)
	}
	if newestOf(s.job).Gang && len(waiting) > 1 {
		alike := !slices.ContainsFunc(waiting, func(index int) bool { return s.nextSpec(s.job.Task(index)) != spec })
		if alike && p.housesGang(spec, len(waiting)) {
			return "waits although its whole gang has room"
		}
		return s.hinder(markGangWaits)
	}

	if remedy := p.remedy(spec); remedy != "" {
		return "waits although " + remedy
	}
	lacksQuota := func(machine *shard.Machine) bool { return p.hasRoom(machine, spec) && !p.allows(machine, spec) }
	s.w.markIf(slices.ContainsFunc(p.withinReach(), lacksQuota), markWaitsForQuota)
	return s.hinder(markWaitsForRoom)
}

func (s *settling) prospect(instead *shard.Task) *prospect {
	return newProspect(s.w.ledger.pool, s.e, s.job, instead)
}

// hosts reports whether a system job has room and quota on a machine, in place of a task that may be nil.
func (s *settling) hosts(machine *shard.Machine, spec *structs.Job, instead *shard.Task) bool {
	p := s.prospect(instead)
	return p.hasRoom(machine, spec) && p.allows(machine, spec)
}

// covers reports whether a system job is meant to run on a machine, if there is room and quota.
func (s *settling) covers(machine *shard.Machine) bool {
	placed := !slices.ContainsFunc(accounts(s.e), func(account *shard.Account) bool {
		return len(account.Spec.Quotas) > 0 && quotaOf(account.Spec.Quotas, machine.Facts) < 0
	})
	return meets(machine, newestOf(s.job)) && mayRunIn(s.e, machine) && (placed || closedLoan(s.e, machine))
}

func (s *settling) systemComplaint() string {
	homes := map[string]*shard.Task{}
	for _, task := range s.job.Tasks() {
		if isPlaced(task) {
			homes[task.Placement.Machine] = task
		} else {
			homes[task.Last.Machine] = task
		}
	}

	if onTrial(s.job) && s.halted() && len(homes) > 0 && countTasks(s.job, isHealthy) == 0 {
		s.hindered = true // No task of it could be a canary.
	}

	for machine := range s.e.Machines() {
		if isDown(machine) {
			continue
		}
		if !s.covers(machine) && homes[machine.ID] == nil {
			continue
		}

		switch task := cmp.Or(homes[machine.ID], &shard.Task{}); {
		case isPlaced(task):
			if complaint := s.runningComplaint(task, true); complaint != "" {
				return fmt.Sprintf("has a task on %s, which %s: %+v", machine.Name, complaint, *task)
			}
		case !s.covers(machine):
			return "keeps the record of a task on " + machine.Name + ", which is not for it"
		case s.hosts(machine, s.nextSpec(task), nil):
			return "has no task on " + machine.Name + ", which has room"
		default:
			s.hinder(markWaitsForRoom)
		}
	}

	return ""
}

func (s *settling) runningComplaint(task *shard.Task, wanted bool) string {
	job, newest, machine := s.job, newestOf(s.job), s.e.Machine(task.Placement.Machine)
	system := typeOf(job) == structs.JobSystem
	misplaced := !meets(machine, newest) && (system || !outdated(job, task))
	fits := func() bool {
		if system {
			return misplaced || s.hosts(machine, newest, task)
		}
		return s.prospect(task).hasPlace(newest)
	}

	switch spared := onTrial(job) && !task.Canary; {
	case !wanted && s.standsIn(task):
		s.w.mark(markStandInStays)
		return ""
	case wanted && !system && drains(machine.Unavailable):
		return s.drainComplaint(task)
	case wanted && (spared || !outdated(job, task)) && !task.Placement.RestartWanted && !misplaced:
		s.heldBack = s.heldBack || (onTrial(job) && s.halted())
		s.hindered = s.hindered || !isHealthy(task)
		if task.Operation != nil {
			return "has an operation without a cause"
		}
		return ""
	case isHealthy(task) && countTasks(job, isHealthy) <= fewestAllowed(job):
		return s.hinder(markWaitsForBudget)
	case (isHealthy(task) || s.halted() || misplaced) && wanted && !fits():
		return s.hinder(markWaitsForFit)
	case wanted && s.halted() && !misplaced && s.standInsHalt():
		return s.hinder(markWaitsForFit)
	case wanted && s.halted() && !misplaced:
		s.heldBack = true
		return ""
	}
	return "is due to stop, and nothing holds it"
}

// statusComplaint checks that the job's status explains each wait.
func (s *settling) statusComplaint() string {
	status, _, err := view.JobStatus(s.w.ledger.pool, s.e, s.job, paging.Page{Limit: 100})
	if err != nil {
		return "has no status: " + err.Error()
	}

	if status.Pending > 0 && status.Waiting == "" && !s.halted() {
		return "has pending tasks, and its status does not say why"
	}
	for _, task := range status.Tasks {
		if task.Operation != nil && !task.Operation.Started && task.Operation.BlockedBy == "" {
			return fmt.Sprintf("has an operation on task %d, and its status does not say what holds it", task.Index)
		}
	}
	return ""
}

func (s *settling) rolloutComplaint(tasksAreWell bool) string {
	switch {
	case !tasksAreWell:
	case s.hindered, s.halted() && startsFirst(s.job) && newestOf(s.job).Command[0] == sickly:
		s.w.markIf(s.halted(), markHaltStands)
	case s.heldBack:
		// What halted it has passed, so the same file must now roll out.
		s.w.mark(markHaltRetried)
		file := *newestOf(s.job)
		if file.Type != structs.JobSystem {
			file.Count = s.job.FileCount()
		}
		file.Priority = new(min(*file.Priority, *s.e.Spec.MaxPriority, *s.e.Owner.Spec.MaxPriority))
		s.w.users.run(file)
		return "halts again and again, for no lasting reason"
	case s.job.Rollout.State != structs.RolloutComplete:
		return fmt.Sprintf("is as it should be, and its rollout is %+v", s.job.Rollout)
	}
	return ""
}
