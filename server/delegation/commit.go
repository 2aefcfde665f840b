// Package delegation is the servers' side of application schedulers: it turns their commits into commands, makes the
// stream from which they keep their copies of the state, and ends the registrations that are not renewed.
//
// All but Loop is pure. It knows nothing of HTTP, and chooses no machine.
package delegation

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// Commit is a scheduler's request, with the states that it is looked at in.
type Commit struct {
	Pool   *root.State
	Member *shard.Entitlement
	// Scheduler is the name of one of Member's, and Role is that of its token, or empty for an admin's.
	Scheduler string
	Role      structs.Role
	Request   *structs.CommitPlacementsRequest
	Now       time.Time
}

// preparation makes the checks that need more than the shard's state. The shard makes the others, and those of room again.
type preparation struct {
	Commit
	buyer    *allocator.Buyer
	programs fleet.Programs

	reserved  map[structs.TaskID]bool
	forbidden map[string]error
	cleared   map[string]allocator.Rank
}

// Prepare returns the command for a valid request, and what root must grant before that is committed.
func (c Commit) Prepare() (*shard.CommitChoices, root.Claim) {
	digest := sha256.Sum256(fsm.Marshal([]any{c.Scheduler, c.Request}))
	command := &shard.CommitChoices{
		Scheduler: structs.SchedulerID{Entitlement: c.Member.Name, Name: c.Scheduler},
		Fence:     c.Request.Fence, AllOrNone: c.Request.AllOrNone, Request: digest[:],
	}

	p := &preparation{Commit: c, buyer: allocator.NewBuyer(c.Pool, c.Member), reserved: map[structs.TaskID]bool{}}
	p.forbidden, p.cleared = map[string]error{}, map[string]allocator.Rank{}
	for _, r := range c.Member.Owner.Reservations {
		p.reserved[r.Task] = c.Member.Stands(&r)
	}

	doomed := c.Member.CheckFence(c.Scheduler, c.Request.Fence) != nil
	for _, chosen := range c.Request.Placements {
		choice := shard.Proposal{Chosen: chosen}
		choice.Objection = p.prepare(&choice)
		command.Choices = append(command.Choices, choice)
		doomed = doomed || (c.Request.AllOrNone && choice.Objection != nil)
	}

	if doomed {
		return command, root.Claim{Entitlement: c.Member.Owner.Name}
	}
	return command, p.buyer.Claim()
}

func (p *preparation) prepare(choice *shard.Proposal) *shard.Objection {
	chosen := &choice.Chosen
	job, record := p.Member.Job(chosen.Job), p.Pool.Machines.Named(chosen.Machine)
	switch {
	case job == nil:
		return shard.Object(structs.ConflictTask, "entitlement %s has no such job", p.Member.Name)
	case job.Scheduler() != p.Scheduler:
		return shard.Object(structs.ConflictTask, "scheduler %s has charge of the job", job.Scheduler())
	case p.forbids(job) != nil:
		return shard.Object(structs.ConflictForbidden, "%v", p.forbids(job))
	}

	task := job.Task(chosen.Index)
	version := scheduler.VersionFor(job, task, job.Basis().Halted)
	switch {
	case !p.Member.NeedsChoice(job, chosen.Index, version, p.Now):
		return shard.Object(structs.ConflictTask, "the task does not wait for a machine")
	case p.reserved[structs.TaskID{Entitlement: p.Member.Name, Job: job.Name, Index: chosen.Index}]:
		return shard.Object(structs.ConflictTask, "the task has its room reserved, and waits for its victims")
	case p.Now.Before(task.RetryAt):
		return shard.Object(structs.ConflictTask, "the task has failed, and backs off until %s", task.RetryAt.UTC().Format(time.RFC3339))
	case record == nil || (record.Owner != "" && record.Owner != p.Member.Owner.Name):
		return allocator.NoSuchMachine(p.Member.Owner.Name)
	}

	choice.After, _ = task.NewestPlacement()
	choice.Basis, choice.Version, choice.Machine = job.Basis(), version.Number, record.ID

	victims, objection := p.victims(job, chosen.Preempt)
	if objection = cmp.Or(objection, p.checkRules(job, version, chosen, record.ID, record.Facts)); objection != nil {
		return objection
	}
	return p.buyer.Buy(job, version, record, victims)
}

func (p *preparation) forbids(job *shard.Job) error {
	err, known := p.forbidden[job.Name]
	if !known {
		err = p.Member.CheckChange(p.Role, job)
		p.forbidden[job.Name] = err
	}
	return err
}

// victims returns those that have yet to exit. The leader checks their ranks again in every plan until they have.
func (p *preparation) victims(job *shard.Job, named []structs.Victim) (victims []structs.TaskID, _ *shard.Objection) {
	for _, victim := range named {
		member, of := p.Member.Remains(victim)
		if of == nil || slices.Contains(victims, victim.TaskID) {
			continue
		}

		switch task := of.Task(victim.Index); {
		case !of.Preemptible(task):
			return nil, shard.Object(structs.ConflictVictim, "task %s is a system task, or its machine is down or in maintenance", victim.TaskID)
		case allocator.RankOf(member, of, member.Borrows(task)) >= allocator.RankOf(p.Member, job, false) || of == job:
			return nil, shard.Object(structs.ConflictPriority, "task %s has the priority %d, and the job has %d",
				victim.TaskID, member.Priority(of), p.Member.Priority(job))
		}
		victims = append(victims, victim.TaskID)
	}
	return victims, nil
}

func (p *preparation) checkRules(
	job *shard.Job, version *shard.Version, chosen *structs.Choice, id string, facts *structs.Facts,
) *shard.Objection {
	require := version.Spec.Require
	if at := p.programs.Unmet(require, fleet.Machine{Name: chosen.Machine, Facts: facts}); at >= 0 {
		return shard.Object(structs.ConflictRequire, "the machine does not meet %.120q", require[at])
	}

	if last := job.Task(chosen.Index).Last; last != nil && last.Cause == structs.CauseOverload &&
		last.Relocation.Stands(p.Now) && !last.Relocation.Allows(id, facts) {
		return shard.Object(structs.ConflictPower, "the task was stopped for an overload of %s, and stays out of that", last.Relocation.OutOf)
	}
	rank, cleared := p.clearedFor(id)
	if (cleared && rank >= allocator.RankOf(p.Member, job, false)) || p.madeWay(job.Task(chosen.Index), id) {
		return shard.Object(structs.ConflictReserved, "the machine is being cleared for a job that is no less important")
	}
	return nil
}

// madeWay reports whether the task left the machine for a job that still waits, such as a gang whose other victims are slow.
func (p *preparation) madeWay(task *shard.Task, machine string) bool {
	if task.Last == nil || task.Last.Machine != machine || p.Now.Sub(task.UnavailableSince) > p.Member.Owner.Spec.RecallDeadline.Std() {
		return false
	}
	_, job := p.builtIn(task.Last.PreemptedFor)
	return job != nil && !job.Stopped && job.Tally.Placed+job.Tally.Succeeded+job.Tally.Failed < job.Count
}

// builtIn returns the job of the family that the text names, unless an application scheduler places it.
func (p *preparation) builtIn(text string) (*shard.Entitlement, *shard.Job) {
	id, _ := structs.ParseJobID(text, "") // Anything else names no job.
	if member := p.Member.Relative(id.Entitlement); member != nil && member.Job(id.Name) != nil && !member.Job(id.Name).Delegated() {
		return member, member.Job(id.Name)
	}
	return nil, nil
}

// notCleared is below every rank.
const notCleared = allocator.Rank(-1 << 30)

// clearedFor returns the highest rank for which the built-in allocator is preempting tasks of the machine. It stores
// no reservation, so without this a victim's scheduler could put one victim back while the next is still stopping.
func (p *preparation) clearedFor(id string) (allocator.Rank, bool) {
	highest, known := p.cleared[id]
	if machine := p.Member.Machine(id); !known {
		highest = notCleared
		for i := 0; machine != nil && i < len(machine.Tasks); i++ {
			highest = max(highest, p.preemptorOf(machine.Tasks[i]))
		}
		p.cleared[id] = highest
	}
	return highest, highest != notCleared
}

func (p *preparation) preemptorOf(ref structs.TaskID) allocator.Rank {
	operation := p.Member.JobOf(ref).Task(ref.Index).Operation
	if operation == nil || operation.Cause != structs.CausePreempt {
		return notCleared
	}

	if member, job := p.builtIn(operation.For); job != nil {
		return allocator.RankOf(member, job, false)
	}
	return notCleared
}

// Arrived reports whether the shard has each machine of a command, with its watts, as root has granted it to the family.
func Arrived(pool *root.State, member *shard.Entitlement, command *shard.CommitChoices) bool {
	return !slices.ContainsFunc(command.Choices, func(choice shard.Proposal) bool {
		record, held := pool.Machines.Get(choice.Machine), member.Machine(choice.Machine)
		switch {
		case choice.Objection != nil || record == nil || record.Owner != member.Owner.Name:
			return false
		case held == nil:
			released := member.Released(record.ID)
			return released == nil || released.Epoch < record.Epoch
		}
		return record.Power != nil && held.Power != nil && held.Power.Serial < record.Power.Serial
	})
}
