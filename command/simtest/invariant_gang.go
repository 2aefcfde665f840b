package simtest

import "github.com/twine/twine/fsm/shard"

var markGangPlaced = newMark("several tasks of a gang are placed together")

// watchGangs checks that an entry which places a task of a gang leaves none of it waiting.
func watchGangs(v invariant) {
	v.on.changed.add(func(c *change) {
		for i, held := range c.begun {
			if !newestOf(held.job).Gang {
				continue
			}

			if waiting := unhoused(c.after, held.job); len(waiting) > 0 {
				v.fail("%s is placed, and the tasks %v of its gang are not", held.stay, waiting)
			}
			v.markIf(i > 0 && c.begun[i-1].job == held.job, markGangPlaced)
		}
	})
}

// unhoused returns the indexes of a job's tasks that are to run, and have no machine or a lost one.
func unhoused(e *shard.Entitlement, job *shard.Job) (indexes []int) {
	for index := range job.Count {
		task := job.Task(index)
		if !job.Stopped && (!isPlaced(task) && task.Outcome == "" || isPlaced(task) && isAbandoned(holderOf(e, job, index))) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
