package move_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestAServiceRollsABudgetAtATime(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.serve(5, 2)
		s.move(oldWeb, "new")

		s.wait(2*time.Second - tick)
		s.expectHalves("running 3/3, running 2/2")
		if wake := s.mover.Wake(); !s.apart && !wake.Equal(s.Shard.Now.Add(tick)) {
			t.Fatalf("at %v the mover asks to be woken at %v", s.Shard.Now, wake)
		}
		s.wait(tick)
		s.expectHalves("running 1/1, running 4/4")

		s.wait(4 * time.Second)
		s.expect("new complete +++++")
		if job := s.Job(newWeb); job.Move != nil || job.Newest().Spec.Entitlement != "new" || s.fewest != 3 {
			t.Fatalf("the job is %+v, and had %d tasks available at the least", job, s.fewest)
		}
	})
}

func TestAnIndexStaysUntilItsProcessHasExited(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.serve(1, 1)
		s.Slow["web"] = true
		s.move(oldWeb, "new")
		s.wait(5 * time.Second)
		s.expect("old running s, new running .")

		giver, job := s.Shard.State().Job(pooltest.ID(oldWeb))
		if cause := job.Task(0).Operation.Cause; cause != structs.CauseMove {
			t.Fatalf("the task stops for %s", cause)
		}
		s.Shard.Do(&shard.ReleaseTasks{Half: giver.HalfOf(job), Indexes: []int{0}}, nil)
		s.expect("old running s, new running .")

		s.Slow["web"] = false
		s.wait(2 * time.Second)
		s.expect("new complete +")
	})
}

func TestAMoveHaltsWithoutRoomAndCanBeResumed(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Apply(pooltest.Cores("new", 1))
		s.serve(4, 1)
		s.move(oldWeb, "new")
		s.wait(2 * deadline)
		s.expectHalves("halted 2/2, halted 1/2")
		if reason := s.Job(oldWeb).Rollout.Reason; !strings.Contains(reason, "found no machine") {
			t.Fatalf("the move halted because %q", reason)
		}

		s.Apply(pooltest.Cores("new", 8))
		s.wait(deadline)
		s.expectHalves("halted 2/2, halted 2/2")

		s.move(oldWeb, "new")
		s.wait(deadline)
		s.expect("new complete ++++")
	})
}

func TestAMoveHaltsOnAFailingTaskAndTurnsBack(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.serve(3, 1)
		s.broken = "new"
		s.move(oldWeb, "new")
		s.wait(deadline)
		s.expectHalves("halted 2/2, halted 0/1")
		if reason := s.Job(oldWeb).Rollout.Reason; !strings.Contains(reason, "keeps failing: exited with 1") {
			t.Fatalf("the move halted because %q", reason)
		}

		s.move(newWeb, "old")
		s.wait(deadline)
		s.expect("old complete +++")
	})
}

// atEveryStep has a user act after each number of commands in turn, for as long as the job is then in both entitlements.
func atEveryStep(t *testing.T, act func(*story)) {
	acted := 0
	for steps, over := 1, false; !over; steps++ {
		t.Run(strconv.Itoa(steps), func(t *testing.T) {
			over = true
			tell(t, func(t *testing.T, s *story) {
				s.serve(3, 1)
				s.move(oldWeb, "new")
				if s.apart {
					s.step() // It only decides to make the other half.
				}
				if s.run(steps, deadline) && s.Job(newWeb).Move != nil {
					over, acted = false, acted+1
					s.Elect() // The pool takes it as a fault if a user voids a plan that waits for its machines.
					act(s)
				}
			})
		})
	}
	if acted < 40 {
		t.Fatalf("a move had only %d moments", acted)
	}
}

func TestAMoveTurnsBackAtEveryStep(t *testing.T) {
	atEveryStep(t, func(s *story) {
		s.move(newWeb, "old")
		s.wait(deadline)
		s.expect("old complete +++")
	})
}

func TestBothHalvesAreToldToGiveAtOnce(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Apply(pooltest.Cores("new", 1))
		s.serve(4, 1)
		s.move(oldWeb, "new")
		s.wait(2 * deadline)

		s.move(oldWeb, "new")
		s.move(newWeb, "old")
		s.wait(deadline)
		s.expect("old complete ++++")
	})
}

func TestAStopOrDeleteOfEitherHalfTakesTheWholeJob(t *testing.T) {
	for _, name := range []string{oldWeb, newWeb} {
		for remove, want := range map[bool]string{false: "new complete ---", true: ""} {
			atEveryStep(t, func(s *story) {
				if s.Job(name) != nil {
					s.least = 0
					s.Shard.Do(&shard.StopJob{Job: pooltest.ID(name), Delete: remove}, nil)
					s.wait(0)
					s.expect(want)
				}
			})
		}
	}
}

func TestAStopIsCompleteOnlyWhenBothHalvesHaveExited(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Run(web(2, 1))
		s.Slow["web"] = true
		s.move(oldWeb, "new")
		s.wait(0)
		s.Shard.Do(&shard.StopJob{Job: pooltest.ID(newWeb)}, nil)
		s.wait(deadline)
		s.expect("old running ss, new running ..")
	})
}

func TestTasksThatWaitGoFirst(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Apply(pooltest.Cores("old", 2))
		s.Run(web(5, 1))
		s.least = 2
		s.move(oldWeb, "new")
		s.wait(time.Second)
		s.expect("old running ++..., new running ..+++")
		s.wait(deadline)
		s.expect("new complete +++++")
	})
}

func TestATaskOnALostMachineMovesOn(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Run(web(2, 1))
		s.Slow["web"] = true
		s.move(oldWeb, "new")
		s.wait(0)

		s.Judge(s.Job(oldWeb).Task(0).Placement.Machine, true)
		s.Slow["web"] = false
		s.wait(deadline)
		s.expect("new complete ++")
	})
}

func TestOnlyTheGiverSpendsTheBudget(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.serve(4, 1)
		s.move(oldWeb, "new")
		s.wait(3 * time.Second)

		// The tasks that have moved are now beyond the quota, and would be stopped if each half had a budget.
		s.Slow["web"] = true
		s.Apply(pooltest.Cores("new", 1))
		s.wait(5 * time.Second)
		s.expectHalves("running 1/2, running 2/2")
	})
}

func TestBatchWorkIsNeitherLostNorRepeated(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.Apply(pooltest.Cores("old", 1))
		job := pooltest.Batch(oldWeb, 4, 1)
		job.Retries = new(0)
		s.Run(job)
		s.Finish(oldWeb, 0, 0)
		s.Finish(oldWeb, 7, 1)

		s.move(oldWeb, "new")
		s.wait(2 * deadline)
		s.expect("old running ..+., new running SF.+")

		s.move(newWeb, "old")
		s.wait(0)
		s.expect("old running SF+., new running ...+")

		s.move(oldWeb, "new")
		s.wait(0)
		s.Finish(oldWeb, 0, 2)
		s.wait(0)
		s.expect("new running SFS+")
		if last := s.Job(newWeb).Task(1).Last; *last.Exit.Code != 7 {
			t.Fatalf("the failed task ended as %+v", last)
		}
	})
}

func TestAStoppedJobChangesHands(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		job := web(2, 1)
		job.Gang = true
		s.Run(job)
		job.Command = []string{"v2"}
		s.Run(job)
		s.Scale(oldWeb, 3)
		s.expectRefused(&shard.MoveJob{Job: pooltest.ID(oldWeb), To: "new"}, "is a gang")

		s.Shard.Do(&shard.StopJob{Job: pooltest.ID(oldWeb)}, nil)
		s.move(oldWeb, "new")
		s.wait(0)
		s.expect("new complete ---")

		job.Entitlement = "new"
		s.Run(job)
		s.expect("new complete +++")
		if version := s.Job(newWeb).Newest().Number; version != 2 {
			t.Fatalf("the same file made version %d", version)
		}
	})
}
