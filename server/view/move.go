package view

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// outcomes counts a job's finished tasks. A job that is moving also remembers those that it has given up.
func outcomes(job *shard.Job) (succeeded, failed int) {
	if job.Move == nil {
		return job.Tally.Succeeded, job.Tally.Failed
	}

	for index, task := range job.Tasks() {
		switch {
		case !job.Holds(index):
		case task.Outcome == structs.TaskSucceeded:
			succeeded++
		case task.Outcome == structs.TaskFailed:
			failed++
		}
	}
	return succeeded, failed
}
