package move_test

import (
	"testing"

	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

func TestAControllerIsToldOfTheLastStopOfAMove(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		completed := map[int]bool{}
		s.Controller = func(call *taskcontrol.Call) *taskcontrol.Outcome {
			outcome := &taskcontrol.Outcome{}
			for _, asked := range call.Request.Request {
				outcome.Answer.Ack = append(outcome.Answer.Ack, asked.ID)
			}
			for _, done := range call.Request.Completed {
				completed[done.Task] = true
			}
			return outcome
		}
		job := web(3, 1)
		job.TaskControl = &structs.TaskControl{URL: "http://controller.invalid"}
		s.Run(job)

		s.move(oldWeb, "new")
		s.wait(3 * deadline)
		if s.expect("new complete +++"); len(completed) != 3 {
			t.Fatalf("the controller was told of %v", completed)
		}
	})
}
