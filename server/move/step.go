package move

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// Bounds on one log entry.
const (
	maxIndexes      = 4096
	maxOutcomeBytes = 256 << 10
)

// half is a job that is moving, in one of its two entitlements.
type half struct {
	*shard.Job

	in *shard.Entitlement
}

func (h half) ref() shard.Half { return h.in.HalfOf(h.Job) }

// owesCall reports whether the half has yet to tell of stops that are over, to a controller that answers.
func (h half) owesCall() bool {
	return h.in.Controller(h.Job).Remote() && len(h.Control.Completed) > 0 && !h.Control.Failed
}

// Step returns the next step of the move that the job is a half of, or else when time alone may bring one.
// It depends on nothing but the state, so any leader goes on where another left off.
func Step(state *shard.State, id structs.JobID, now time.Time) (step shard.Command, wake time.Time) {
	return stepOf(state, state, id, now)
}

// StepAcross is Step for a half whose partner is in another shard, whose leader takes the partner's own steps.
//
// A step is refused if its half has changed since own. So if other was up to date at some moment after own was read, the two are as
// they were together at that moment, as in one shard. Only OpenMove is for the other shard, and a half that it makes too late is removed.
func StepAcross(own, other *shard.State, id structs.JobID, now time.Time) (step shard.Command, wake time.Time) {
	step, wake = stepOf(own, other, id, now)
	if changed, exists := halfOf(step); exists && changed.Job != id {
		return nil, time.Time{}
	}
	return step, wake
}

// halfOf returns the half that a step changes, unless the step makes it.
func halfOf(step shard.Command) (_ shard.Half, exists bool) {
	switch step := step.(type) {
	case *shard.JoinMove:
		return step.Half, true
	case *shard.StopHalf:
		return step.Half, true
	case *shard.InformGiver:
		return step.Half, true
	case *shard.ReleaseTasks:
		return step.Half, true
	case *shard.TakeTasks:
		return step.Half, true
	case *shard.EndMove:
		return step.Half, true
	}
	return shard.Half{}, false
}

func stepOf(own, other *shard.State, id structs.JobID, now time.Time) (step shard.Command, wake time.Time) {
	var giver, taker half
	if giver.in, giver.Job = own.Job(id); giver.Job == nil || giver.Move == nil {
		return nil, time.Time{}
	}

	taker.in, taker.Job = other.Job(structs.JobID{Entitlement: giver.Move.Partner, Name: id.Name})
	if taker.Job == nil || taker.Move == nil || taker.Move.ID != giver.Move.ID {
		return alone(giver, taker.in), time.Time{}
	}
	if leads(taker, giver) {
		giver, taker = taker, giver
	}

	if step := agree(giver, taker); step != nil {
		return step, time.Time{}
	}
	return roll(giver, taker, now)
}

// alone returns the step of a half whose partner is yet to be made, or has gone. The partner's entitlement may be nil.
func alone(h half, there *shard.Entitlement) shard.Command {
	switch {
	case !h.Move.Giving:
		return &shard.EndMove{Half: h.ref(), Remove: h.Move.Held < h.Count}
	case there == nil:
		return &shard.EndMove{Half: h.ref(), Refusal: "it has been deleted"}
	}

	newest, proven := h.Newest(), h.Version(h.Proven)
	if err := there.CheckArrival(newest.Spec, h.Count); err != nil {
		return &shard.EndMove{Half: h.ref(), Refusal: err.Error()}
	}
	return &shard.OpenMove{
		Entitlement: there.Name, From: h.in.Name, Move: h.Move.ID, Leg: h.Move.Leg,
		Version: *newest, Proven: proven != nil && proven.Hash == newest.Hash,
		Count: h.Count, SubmittedCount: h.SubmittedCount, CreatedAt: h.CreatedAt,
	}
}

// leads reports whether a is the half that gives. Two users may have told both halves to at once, and then the names decide.
func leads(a, b half) bool {
	switch {
	case a.Move.Leg != b.Move.Leg:
		return a.Move.Leg > b.Move.Leg
	case a.Move.Giving != b.Move.Giving:
		return a.Move.Giving
	}
	return a.in.Name < b.in.Name
}

// agree returns a step that tells one half what a user has told the other, or nil.
func agree(giver, taker half) shard.Command {
	for _, pair := range [][2]half{{giver, taker}, {taker, giver}} {
		if told, other := pair[0], pair[1]; (told.Stopped && !other.Stopped) || (told.Deleting && !other.Deleting) {
			return &shard.StopHalf{Half: other.ref(), Delete: told.Deleting}
		}
	}
	if taker.Move.Giving || taker.Move.Leg != giver.Move.Leg {
		return &shard.JoinMove{Half: taker.ref(), Leg: giver.Move.Leg}
	}
	return nil
}

// roll returns the next step of two halves that agree. Which tasks stop, and when, is for the gate to say.
func roll(giver, taker half, now time.Time) (shard.Command, time.Time) {
	if giver.Move.Held == 0 && taker.Move.Held == taker.Count {
		if giver.owesCall() {
			return nil, time.Time{}
		}
		return &shard.EndMove{Half: giver.ref(), Remove: true}, time.Time{}
	}

	available, wake := countAvailable(taker, now)
	inform := &shard.InformGiver{Half: giver.ref(), Available: available}
	if taker.Rollout.State == structs.RolloutHalted && giver.Rollout.State != structs.RolloutHalted {
		inform.Halt = "in " + taker.in.Name + ", " + taker.Rollout.Reason
	}
	if !giver.Move.Joined || giver.Move.Available != available || inform.Halt != "" {
		return inform, time.Time{}
	}

	if tasks := released(giver, taker); len(tasks) > 0 {
		return &shard.TakeTasks{Half: taker.ref(), Tasks: tasks, LastID: giver.in.LastID}, time.Time{}
	}
	if indexes := vacant(giver); len(indexes) > 0 {
		return &shard.ReleaseTasks{Half: giver.ref(), Indexes: indexes}, time.Time{}
	}
	return nil, wake
}

// countAvailable counts the tasks that the budget may rely on, and says when the next will join them.
func countAvailable(taker half, now time.Time) (available int, wake time.Time) {
	if taker.Type() == structs.JobBatch {
		return 0, wake
	}

	for _, task := range taker.Tasks() {
		if taker.Available(task, now) {
			available++
		} else if task.Healthy() {
			wake = pace.Earlier(wake, taker.AvailableAt(task))
		}
	}
	return available, wake
}

// released returns indexes that neither half holds.
func released(giver, taker half) (tasks []shard.Taken) {
	wanted, bytes := min(maxIndexes, giver.Count-giver.Move.Held-taker.Move.Held), 0

	for index := 0; index < giver.Count && len(tasks) < wanted && bytes < maxOutcomeBytes; index++ {
		if giver.Holds(index) || taker.Holds(index) {
			continue
		}

		taken := shard.Taken{Index: index}
		if task := giver.Task(index); task.Outcome != "" {
			taken.Outcome, taken.Failures, taken.Last = task.Outcome, task.Failures, task.Last
			bytes += len(fsm.Marshal(taken))
		}
		tasks = append(tasks, taken)
	}
	return tasks
}

// vacant returns indexes that the giver can release, because no process of theirs is left.
func vacant(giver half) (indexes []int) {
	if !giver.Leaving() {
		return nil
	}

	wanted := min(maxIndexes, giver.Move.Held-giver.Tally.Placed)
	for index := 0; index < giver.Count && len(indexes) < wanted; index++ {
		if giver.Holds(index) && !giver.Task(index).Placed() {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
