package view

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Stay is the newest run of one of a task's placements.
type Stay struct {
	Run     structs.RunID
	Machine string
}

// Stays returns the task's known placements in which a run has begun, oldest first.
func Stays(task *shard.Task) []Stay {
	var stays []Stay
	for _, ended := range []*shard.Ended{task.BeforeLast, task.Last} {
		if ended != nil {
			stays = append(stays, Stay{Run: ended.Run, Machine: ended.Machine})
		}
	}

	if placement := &task.Placement; placement.Run.Sequence > 0 {
		run := structs.RunID{Placement: placement.ID, Attempt: placement.Run.Attempt}
		stays = append(stays, Stay{Run: run, Machine: placement.Machine})
	}
	return stays
}

// RunOf returns the task's newest run or, with previous, the one before it.
func RunOf(task *shard.Task, previous bool) (Stay, bool) {
	stays := Stays(task)
	if len(stays) == 0 {
		return Stay{}, false
	}

	newest := stays[len(stays)-1]
	switch {
	case !previous:
		return newest, true
	case newest.Run.Attempt > 0:
		newest.Run.Attempt--
		return newest, true
	case len(stays) > 1:
		return stays[len(stays)-2], true
	}
	return Stay{}, false
}
