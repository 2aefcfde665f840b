package simtest

import (
	"encoding/json"
	"reflect"
	"slices"

	sdk "github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/structs"
)

var (
	markChosen       = newMark("an application scheduler places a task")
	markFenced       = newMark("an instance commits while another is active, and is refused")
	markLapsed       = newMark("a scheduler's registration lapses")
	markRedeemed     = newMark("a task is placed once its scheduler's victims have exited")
	markFallbackUsed = newMark("the built-in allocator places a task as its fallback")
)

// watchSchedulers checks, from the commands and their answers, that one instance of a scheduler is active at a time
// and only it commits; that the built-in allocator chooses no machine for its jobs; and that its copy of the state is true.
func watchSchedulers(v invariant) {
	active, highest := map[uint64]uint64{}, map[uint64]uint64{}

	v.on.changed.add(func(c *change) {
		id := c.after.ID
		switch command := c.entry.command.(type) {
		case *shard.RegisterScheduler:
			var registration structs.Registration
			if command.Scheduler.Entitlement != c.after.Name || fsm.DecodeAnswer(c.entry.answer, &registration) != nil {
				return
			}
			if active[id] != 0 || registration.Fence <= highest[id] {
				v.fail("%s registers with the fence %d, while %d is active and after %d",
					command.Scheduler, registration.Fence, active[id], highest[id])
			}
			active[id], highest[id] = registration.Fence, registration.Fence
		case *shard.EndScheduler:
			// A lapse is void if a renewal has come between, which only the record shows.
			if command.Scheduler.Entitlement == c.after.Name && command.Fence == active[id] && !c.after.Scheduler(ownScheduler).Active {
				active[id] = 0
				v.markIf(command.Lapsed, markLapsed)
			}
		case *shard.CommitChoices:
			if command.Scheduler.Entitlement == c.after.Name && command.Fence != active[id] {
				v.fail("%s commits with the fence %d, and the active one is %d", command.Scheduler, command.Fence, active[id])
			}
			v.checkChosen(c)
		case *shard.Plan:
			v.checkLeftAlone(c)
		}
	})

	v.on.committed.add(func(e *entry) {
		if command, is := e.command.(*shard.CommitChoices); is && structs.CodeOf(fsm.DecodeAnswer(e.answer, nil)) == structs.CodeConflict {
			member := v.ledger.state.Entitlement(command.Scheduler.Entitlement)
			v.markIf(member != nil && active[member.ID] != 0, markFenced)
		}
	})
	v.on.copied.add(v.checkCopy)
}

func hasFallenBack(job *shard.Job) bool { return job.FellBackFrom == ownScheduler }

func (v invariant) checkChosen(c *change) {
	for _, held := range c.begun {
		if newestOf(held.job).Scheduler == nil || hasFallenBack(held.job) {
			v.fail("%s is placed by a scheduler that has no charge of its job", held.stay)
		}
		v.mark(markChosen)
	}
}

func (v invariant) checkLeftAlone(c *change) {
	for _, held := range c.begun {
		job, index := c.before.Job(held.job.Name), held.task.Index
		reserved := slices.ContainsFunc(c.before.Owner.Reservations, func(r shard.Reservation) bool {
			return r.Task == held.task && r.Machine == held.record.Placement.Machine
		})

		switch {
		case newestOf(job).Scheduler == nil || isParked(job.Task(index)) || comesHome(c.before, job, index):
		case hasFallenBack(job):
			v.mark(markFallbackUsed)
		case reserved:
			v.mark(markRedeemed)
		default:
			v.fail("%s is placed by the built-in allocator, and its job has a scheduler", held.stay)
		}
	}
}

// checkCopy compares a copy that has followed the changes with one that is made anew.
func (v invariant) checkCopy(c copied) {
	fresh, whole := sdk.NewState(), false
	delegation.NewCopier(c.id, nil).Next(c.scene, func(line structs.SchedulerUpdate) {
		fresh.Apply(line)
		whole = line.End != nil
	})
	if !whole {
		return
	}

	compareRows(v, c.state.Machines(), fresh.Machines())
	compareRows(v, c.state.Jobs(), fresh.Jobs())
	for _, job := range fresh.Jobs() {
		compareRows(v, c.state.TasksOf(job.JobID), fresh.TasksOf(job.JobID))
	}
}

func compareRows[Row any](v invariant, followed, anew []*Row) {
	if len(followed) != len(anew) {
		v.fail("a scheduler's copy has %d of %T, and a new one has %d", len(followed), anew, len(anew))
	}
	for i := range anew {
		if !reflect.DeepEqual(followed[i], anew[i]) {
			v.fail("a scheduler's copy has %s, and a new one has %s", asJSON(followed[i]), asJSON(anew[i]))
		}
	}
}

func asJSON(row any) []byte {
	text, _ := json.Marshal(row) // The rows are made for JSON.
	return text
}
