package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/maintenance"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// startAdvancing is the loop around the real core of maintenance, for one term.
func (s *server) startAdvancing(leading *life, term uint64) {
	next := func(state *root.State, now time.Time) (root.Command, time.Time) {
		step, wake := maintenance.Next(state, now)
		if step == nil {
			return nil, wake
		}
		return step, wake
	}
	s.startRootLoop(leading, term, []fsm.Topic{root.TopicWindow}, next)
}

// choice is what a controller has answered to a notice.
type choice struct {
	job structs.JobID
	structs.ControlChoice
}

// choose answers a call's notices. A controller changes its mind often, and a lying one also speaks of what it was not told.
func (w *world) choose(call *taskcontrol.Call, temper string) (choices []structs.ControlChoice) {
	if call.Request == nil {
		return nil
	}

	for _, notice := range call.Request.AdvanceNotices {
		for _, task := range notice.Tasks {
			action := oneOf(w, structs.ActionMove, structs.ActionStop, structs.ActionStop, structs.ActionStay, structs.ActionStay)
			if temper == lying {
				choices = append(choices, structs.ControlChoice{ID: "mw-0", Task: task, Action: action})
			} else if w.chance(80) {
				choices = append(choices, structs.ControlChoice{ID: notice.ID, Task: task, Action: action})
				w.on.chosen.fire(choice{job: call.Job, ControlChoice: choices[len(choices)-1]})
			}
		}
	}
	return choices
}
