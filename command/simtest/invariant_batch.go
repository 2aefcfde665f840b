package simtest

import (
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markBatchAsked    = newMark("batch work that succeeded runs again, because a user asked")
	markBatchCodeLost = newMark("the exit code of batch work is lost")
)

// watchBatch checks that a placement of batch work has one process, that success is recorded only if it
// is true, and that work which has succeeded runs again only if a user asked or its machine was given up.
func watchBatch(v invariant) {
	ran := map[stay]bool{}
	succeeded := map[jobTask]*history{}
	// asked is the serial of the newest write that calls for the work to be done again.
	asked := map[jobTask]uint64{}

	v.on.ended.add(func(r *run) {
		if past := v.ledger.of(r); past.batch {
			v.markIf(r.Exit.Cause == structs.ExitLost, markBatchCodeLost)

			task := v.ledger.taskOf(r)
			if r.Exit.Cause == structs.ExitByItself && *r.Exit.Code == 0 && !past.givenUp {
				succeeded[task] = past
			}
		}
	})

	v.on.changed.add(func(c *change) {
		noteAsks(c, asked)
		for _, held := range c.ended {
			job, task := c.after.Job(held.job.Name), jobTask{entitlement: c.after.Name, job: held.job.ID, index: held.task.Index}
			recorded := job != nil && job.Task(task.index).Outcome == structs.TaskSucceeded
			if recorded && succeeded[task] != v.ledger.stays[held.stay] {
				v.fail("%s is recorded as a success, which its process was not", held.stay)
			}
		}
	})

	v.on.started.add(func(r *run) {
		past := v.ledger.of(r)
		task := v.ledger.taskOf(r)

		switch done := succeeded[task]; {
		case !past.batch:
			return
		case ran[stayOf(r.Key)] && !past.givenUp:
			v.fail("%v is a second process of one placement of batch work", r.Key)
		case done == nil || done.givenUp || past.givenUp:
		case asked[task] < done.placed:
			v.fail("%v starts although the task has succeeded, and nobody asked", r.Key)
		default:
			v.mark(markBatchAsked)
		}
		ran[stayOf(r.Key)] = true
	})
}

func noteAsks(c *change, asked map[jobTask]uint64) {
	// A version asks for its step once its images are ready.
	_, prepared := c.entry.command.(*shard.PrepareImages)
	restart, _ := c.entry.command.(*shard.RestartJob)

	for old := range c.before.Jobs() {
		job := c.after.Job(old.Name)
		if job == old || job == nil || typeOf(old) != structs.JobBatch {
			continue
		}
		launched := !slices.Equal(old.Timetable.Launches, job.Timetable.Launches)
		if c.entry.origin.Key == "" && !prepared && !launched {
			continue
		}

		reborn := old.Parent != "" && old.Deleting && !job.Deleting
		newWork := launched || reborn || !reflect.DeepEqual(newestOf(old).TaskSpec, newestOf(job).TaskSpec)
		for index := range max(old.Span(), job.Span()) {
			restarted := restart != nil && (len(restart.Indexes) == 0 || slices.Contains(restart.Indexes, index))
			if newWork || restarted || index >= job.Count {
				asked[jobTask{entitlement: c.after.Name, job: job.ID, index: index}] = c.entry.serial
			}
		}
	}
}
