package shard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// SubmitJobs creates or updates jobs of one entitlement, all or none. They have
// their defaults and have been validated. It answers with a structs.JobChange for each.
type SubmitJobs struct {
	Entitlement string        `codec:"entitlement"`
	Jobs        []structs.Job `codec:"jobs"`
	// CallerRole is empty for an admin.
	CallerRole structs.Role `codec:"caller_role,omitempty"`
}

// Kind implements fsm.Command.
func (*SubmitJobs) Kind() string { return "job.submit" }

// Apply implements fsm.Command.
func (c *SubmitJobs) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		if err := cmp.Or(tx.CheckPermission(c.CallerRole, c.Jobs...), tx.CheckSubmit(c.Jobs)); err != nil {
			return nil, err
		}

		changes := make([]structs.JobChange, len(c.Jobs))
		for i, spec := range c.Jobs {
			changes[i] = tx.submit(tx.pinnedForSubmit(spec))
			tx.editJob(spec.Name).submittedBy(c.CallerRole)
			tx.followWithStep(tx.Job(spec.Name))
			if *spec.Priority > tx.MaxPriority() {
				changes[i].Warnings = append(changes[i].Warnings, fmt.Sprintf(
					"it has the priority %d in place of %d, since entitlement %s allows no more", tx.MaxPriority(), *spec.Priority, tx.Name))
			}
		}
		return changes, nil
	})
}

// CheckSubmit says why the jobs cannot be submitted. Servers ask before the log, and the shard again.
func (e *Entitlement) CheckSubmit(specs []structs.Job) error {
	if e.Closed() {
		return structs.Errorf(structs.CodeConflict, "entitlement %s is being deleted", e.Name)
	}

	growth := 0
	for _, spec := range specs {
		// A job that sets none has the default, which the ceiling lowers.
		if *spec.Priority > e.MaxPriority() && *spec.Priority != structs.DefaultPriority {
			return structs.Errorf(structs.CodeForbidden, "job %s has the priority %d, and entitlement %s allows %d at most: set priority",
				spec.ID(), *spec.Priority, e.Name, e.MaxPriority())
		}

		if err := e.checkStepName(&spec, specs); err != nil {
			return err
		}

		old := e.Job(spec.Name)
		if old == nil {
			growth += countOf(spec)
			continue
		}

		if err := cmp.Or(e.checkSettled(old), e.checkNotStep(old), checkOpportunistic(old, &spec)); err != nil {
			return err
		}
		if old.Type() != spec.Type {
			return structs.Errorf(structs.CodeConflict,
				"job %s is a %s job and cannot become a %s job: delete it first, or choose another name",
				spec.ID(), old.Type(), spec.Type)
		}
		count := old.countAfter(&spec, countOf(spec))
		growth += count - old.Count
		if err := structs.ValidateGangSize(count); err != nil && spec.Gang {
			return fmt.Errorf("job %s has been scaled: %w", spec.ID(), err)
		}
	}
	return cmp.Or(e.CheckGrowth(growth), structs.CheckAfter(specs, e.NewestSpec))
}

// NewestSpec returns that of one of the entitlement's jobs, or nil.
func (a *Account) NewestSpec(id structs.JobID) *structs.Job {
	if job := a.Job(id.Name); job != nil && id.Entitlement == a.Name {
		return &job.Newest().Spec
	}
	return nil
}

// CheckGrowth says whether the entitlement's jobs may have so many more tasks.
func (e *Entitlement) CheckGrowth(tasks int) error {
	if total := e.wantedTasks + tasks; tasks > 0 && total > structs.MaxEntitlementTasks {
		return structs.Errorf(structs.CodeTooLarge, "entitlement %s would have %d tasks, and the limit is %d",
			e.Name, total, structs.MaxEntitlementTasks)
	}
	return nil
}

func countOf(spec structs.Job) int {
	if spec.Count == nil {
		return 0
	}
	return *spec.Count
}

func (tx *txn) submit(spec structs.Job) structs.JobChange {
	count := countOf(spec)
	spec.Count = nil
	if tx.Job(spec.Name) == nil {
		return tx.create(spec, count)
	}

	job := tx.editJob(spec.Name)
	resumed, changed := job.Stopped, job.Stopped
	job.Stopped, job.Deleting = false, false

	spec, submitted := job.keptRequests(spec)
	if !sameSpec(spec, job.Newest().Spec) {
		tx.addVersion(job, spec)
		changed = true
	}
	if job.Newest().FileRequests != submitted {
		job.editNewest(func(version *Version) { version.FileRequests = submitted })
	}
	if resumed {
		tx.reschedule(job, nil) // The ticks that have passed are not made up for.
	}
	size := job.countAfter(&spec, count)
	changed, job.SubmittedCount = changed || size != job.Count, count
	tx.resize(job, size)

	if changed {
		tx.jobEvent("job.updated", job, fmt.Sprintf("was submitted as version %d", job.Newest().Number))
	}
	change := tx.beginRollout(job, changed)
	if job.Count != count && spec.Autoscale == nil {
		change.Warnings = []string{fmt.Sprintf(
			"the job keeps its scaled size of %d, because the file's count of %d has not changed", job.Count, count)}
	}
	if submitted != nil {
		change.Warnings = append(change.Warnings, fmt.Sprintf(
			"the job keeps the %s cores and %s that rightsize gave it, because the file's have not changed",
			spec.Resources.CPU, spec.Resources.Memory))
	}
	return change
}

func (tx *txn) create(spec structs.Job, count int) structs.JobChange {
	job := &Job{Name: spec.Name, ID: tx.newID(), CreatedAt: tx.step.Now, SubmittedCount: count}
	job.Versions = []*Version{tx.newVersion(job, 1, spec)}
	tx.putJob(job)
	tx.reschedule(job, nil)
	tx.resize(job, count)
	tx.jobEvent("job.created", job, "was created")

	change := tx.beginRollout(job, true)
	change.Outcome = structs.OutcomeCreated
	if spec.Type == structs.JobSystem && tx.MachineCount() == 0 {
		change.Warnings = []string{tx.NoMachines()}
	}
	return change
}

// NoMachines says why a system job has no task while its entitlement holds no machine.
func (e *Entitlement) NoMachines() string {
	if e.Owner.Name == Everyone {
		return "the cluster has no machine yet"
	}
	return "entitlement " + e.Owner.Name + ` holds no machine now, and a system job takes none; scope = "fleet" puts a job on every machine`
}

// newVersion returns a version that the job does not have yet, with all that it must wait for.
func (tx *txn) newVersion(job *Job, number int, spec structs.Job) *Version {
	v := &Version{Number: number, Spec: spec, Hash: spec.Hash(), CreatedAt: tx.step.Now, LacksSecrets: tx.lacking(&spec.TaskSpec)}
	v.AwaitsStep, v.AwaitsImages, v.AwaitsJobs = job.awaitedStep(v), job.awaitImages(v), job.awaitJobs(v)
	return v
}

// addVersion makes the spec the newest, and drops the versions that are past remembering and that nothing uses.
func (tx *txn) addVersion(job *Job, spec structs.Job) {
	added, schedule := tx.newVersion(job, job.Newest().Number+1, spec), job.Newest().Spec.Schedule
	job.ImageNote = ""
	if spec.Autoscale == nil {
		job.Autoscaling = structs.AutoscaleStatus{}
		tx.loads.Delete(job.Name)
	}

	if old := &job.Newest().Spec; *old.Priority != *spec.Priority || old.Gang != spec.Gang {
		tx.ownerChanged(TopicRoom, "") // Jobs that wait may now outrank its tasks.
	}

	inPlace := added.Hash == job.Newest().Hash
	if job.Reverted = nil; !inPlace {
		job.Promotion = ""
	}

	used := map[int]bool{}
	job.editTasks(func(_ int, task *Task) bool {
		task.Canary = task.Canary && inPlace
		if job.Version(task.Version).Hash == added.Hash {
			task.Version = added.Number // It runs this already, so the change applies in place.
		} else if spec.Type == structs.JobBatch {
			task.Outcome, task.Failures = "", 0
		}
		if task.Outcome == structs.TaskFailed && task.Failures <= *spec.Retries {
			task.Outcome = ""
		}

		used[task.Version] = true
		return true
	})

	job.Versions = slices.DeleteFunc(slices.Clone(job.Versions), func(version *Version) bool {
		return !used[version.Number] && !job.remembers(version, added)
	})
	job.Versions = append(job.Versions, added)
	job.noteLoss(false)
	tx.reschedule(job, schedule)
}
