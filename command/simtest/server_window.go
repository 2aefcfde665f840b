package simtest

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/maintenance"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// startAdvancing is the loop around the real core of maintenance, for one term.
func (s *server) startAdvancing(leading *life, term uint64) {
	var timer alarm
	var pass func()
	feed, busy := s.rootStore.Feed(untilDropped, root.TopicWindow), false

	pass = func() {
		if busy {
			return
		}
		feed.Take()
		step, wake := maintenance.Next(s.rootStore.State(), s.clock())
		if timer.set(leading, wake, pass); step == nil {
			return
		}

		busy = true
		s.root.propose(leading, newProposal(fsm.Origin{Term: term}, step), func([]byte) {
			busy = false
			timer.set(leading, s.clock().Add(maintenance.Setback), pass)
		})
	}

	s.addLoop(leading, func() {
		if !busy && signalled(feed.Ready) {
			pass()
		}
	})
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
