package move_test

import (
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestAMovingJobCannotBeChanged(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		s.serve(3, 1)
		s.move(oldWeb, "new")
		s.wait(0)

		for _, id := range []structs.JobID{pooltest.ID(oldWeb), pooltest.ID(newWeb)} {
			job := web(3, 1)
			job.Entitlement = id.Entitlement
			for _, command := range []shard.Command{
				&shard.SubmitJobs{Entitlement: id.Entitlement, Jobs: []structs.Job{job.WithDefaults()}},
				&shard.ScaleJob{Job: id, Count: 1}, &shard.RestartJob{Job: id}, &shard.MoveJob{Job: id, To: "default"},
			} {
				s.expectRefused(command, "is moving from old to new")
			}
			s.expectRefused(&shard.CloseEntitlement{Entitlement: id.Entitlement}, "has jobs")
		}

		var change structs.JobChange
		if s.Shard.Do(&shard.MoveJob{Job: pooltest.ID(oldWeb), To: "new"}, &change); change.Outcome != structs.OutcomeUnchanged {
			t.Fatalf("asking again gave %+v", change)
		}
	})
}

func TestJobsThatCannotLeave(t *testing.T) {
	tell(t, func(t *testing.T, s *story) {
		system := pooltest.Service("old/logs", 0, 1)
		system.Type, system.Count = structs.JobSystem, nil
		s.Run(system)
		s.expectRefused(&shard.MoveJob{Job: system.ID(), To: "new"}, "is a system job")

		job := web(3, 1)
		s.Run(job)
		s.expectRefused(&shard.MoveJob{Job: job.ID(), To: "old"}, "already")

		job.Command = []string{"v2"}
		s.Submit(job)
		s.expectRefused(&shard.MoveJob{Job: job.ID(), To: "new"}, "has a rollout")

		s.Shard.Do(&shard.StopJob{Job: job.ID(), Delete: true}, nil)
		s.expectRefused(&shard.MoveJob{Job: job.ID(), To: "new"}, "being deleted")
	})
}

func TestAJobStaysIfItsDestinationChangesAtTheLastMoment(t *testing.T) {
	low := pooltest.Cores("new", 8)
	low.MaxPriority = new(10)

	for name, change := range map[string]func(*story){
		"name taken": func(s *story) { s.Submit(pooltest.Service(newWeb, 0, 1)) },
		"ceiling":    func(s *story) { s.Apply(low) },
		"closing":    func(s *story) { s.Shard.Do(&shard.CloseEntitlement{Entitlement: "new"}, nil) },
		"gone": func(s *story) {
			s.Shard.Do(&shard.CloseEntitlement{Entitlement: "new"}, nil)
			s.Settle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, func(t *testing.T, s *story) {
				job := web(2, 1)
				job.Priority = new(60) // The default would only be lowered to a ceiling.
				s.Run(job)
				s.least = 2
				s.move(oldWeb, "new")
				change(s)
				s.wait(deadline)

				if job := s.Job(oldWeb); job.Move != nil || job.Rollout.State != structs.RolloutComplete {
					t.Fatalf("the job is %+v", job)
				}
			})
		})
	}
}
