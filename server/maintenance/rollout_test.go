package maintenance_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func (s *story) update(job structs.Job, canaries int) {
	job.Command, job.Update.Canary = []string{"v2"}, canaries
	s.Run(job)
}

func TestCanariesWaitOutAWindow(t *testing.T) {
	for name, test := range map[string]struct {
		action structs.MaintenanceAction
		count  int
		budget int
		canary int
	}{
		"the canary has stopped":               {action: structs.ActionStop, count: 1},
		"the canary is cut off":                {action: structs.ActionStay, count: 1},
		"a task that is there is chosen":       {action: structs.ActionStop, count: 2, canary: 1},
		"a task that is away holds the budget": {action: structs.ActionStop, count: 2, budget: 1, canary: 1},
	} {
		t.Run(name, func(t *testing.T) {
			job := controlled(1)
			job.Disruption.MaxUnavailable.Number = test.budget
			s := tell(t, job, test.action)
			s.Scale("db", test.count)
			s.schedule(structs.LosesNetwork)
			s.Wait(time.Hour + time.Minute)
			s.Judge("a", true)

			s.update(job, 1)
			s.Wait(duration)
			s.Judge("a", false)
			s.Wait(time.Minute)

			s.ExpectEvents("rollout.halted", 0)
			expect(t, "whether it is the canary", s.Job("db").Task(test.canary).Canary, true)
			expect(t, "whether it awaits promotion", s.Job("db").Rollout.AwaitsPromotion, true)
		})
	}
}

func TestAnUpdateLeavesATaskThatIsCutOffAndNotYetMissed(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionStay)
	s.schedule(structs.LosesNetwork)
	s.Wait(time.Hour + time.Second)

	s.update(controlled(1), 0)
	s.ExpectEvents("task.stopping", 0)
	if blocker := s.status().Operation.BlockedBy; !strings.Contains(blocker, "mw-1") {
		t.Errorf("it is blocked by %q", blocker)
	}

	s.Wait(duration + time.Minute)
	expect(t, "the version", s.task().Version, 2)
}

func TestAMoveWaitsForATaskThatStays(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionStay)
	s.schedule(structs.LosesNetwork)
	s.Wait(time.Hour + time.Minute)
	s.Judge("a", true)

	s.Shard.Do(&shard.MoveJob{Job: pooltest.ID("db"), To: "other"}, nil)
	entitlement, job := s.Shard.State().Job(pooltest.ID("db"))
	s.Shard.Do(&shard.InformGiver{Half: entitlement.HalfOf(job)}, nil)
	s.Wait(duration)
	s.ExpectPlaced("db", 1)

	s.Judge("a", false)
	s.Wait(time.Minute)
	s.ExpectPlaced("db", 0)
	s.ExpectEvents("task.lost", 0)
}
