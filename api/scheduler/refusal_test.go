package scheduler

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/twine/twine/structs"
)

func TestAGangThatFitsOnlyInPartSitsOutAndLeavesItsRoomFree(t *testing.T) {
	for gang, meanwhile := range map[bool]string{true: "[]", false: "[m2]"} {
		synctest.Test(t, func(t *testing.T) {
			round, task := sample()
			task.Spec.Gang = gang

			round.Place(task, round.Machine("m2"))
			round.takeBack(round.pending, []structs.Conflict{{Job: "web", Machine: "m2", Cause: structs.ConflictTogether}})
			if free := round.Free(round.Machine("m2")); free != cores(4) {
				t.Errorf("gang %t: %v is free after the conflict", gang, free)
			}

			time.Sleep(refusalLasts - time.Millisecond)
			if got := fitting(round.session.newRound(), task); got != meanwhile {
				t.Errorf("gang %t: soon after the conflict it fits %s, want %s", gang, got, meanwhile)
			}

			time.Sleep(time.Millisecond)
			if got := fitting(round.session.newRound(), task); got != "[m2]" {
				t.Errorf("gang %t: once the refusal has ended it fits %s", gang, got)
			}
		})
	}
}
