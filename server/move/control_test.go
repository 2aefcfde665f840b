package move_test

import (
	"testing"

	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

func TestAControllerSeesTheTasksThatAreDownInTheOtherHalf(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		// It lets one task go, and only while no other is down.
		s.Controller = func(call *taskcontrol.Call) *taskcontrol.Outcome {
			outcome := &taskcontrol.Outcome{}
			if asked := call.Request; len(asked.Request) > 0 && len(asked.Unhealthy) == 0 {
				outcome.Answer.Ack = []string{asked.Request[0].ID}
			}
			return outcome
		}
		job := web(4, 3)
		job.TaskControl = &structs.TaskControl{URL: "http://controller.invalid"}
		s.Run(job)
		s.least = 3

		s.move(oldWeb, "new")
		s.wait(3 * deadline)
		s.expect("new complete ++++")
	})
}
