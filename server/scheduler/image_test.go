package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

var someDigest = "sha256:" + strings.Repeat("a", 64)

func (s *story) prepare(edit func(*shard.PrepareImages)) {
	command := s.Job("web").Preparation()
	edit(&command)
	s.Do(&command, nil)
	s.settle()
}

func pinned(command *shard.PrepareImages) { command.Digests = map[string]string{"app:1": someDigest} }

func TestNoKindOfJobHasATaskBeforeItsTagIsPinned(t *testing.T) {
	for _, kind := range []structs.JobType{structs.JobService, structs.JobBatch, structs.JobSystem} {
		job := structs.Job{Name: "web", Type: kind, TaskSpec: structs.TaskSpec{Image: "app:1"}}.WithDefaults()
		s := tell(t, job, "a")
		s.wait(time.Hour)

		s.prepare(func(command *shard.PrepareImages) { command.Note, command.Halt = "no such tag", true })
		if status := s.status(); status.Placed != 0 || status.Waiting != "no such tag" || status.Rollout.State != structs.RolloutHalted {
			t.Fatalf("%s: got %+v", kind, status)
		}

		if s.prepare(pinned); s.status().Placed != 1 || s.status().Rollout.State != structs.RolloutRunning {
			t.Fatalf("%s: got %+v", kind, s.status())
		}
	}
}

func TestNoTaskStopsBeforeTheNewImageIsPulled(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a")
	s.job.Image = "app:1"
	s.update("v2")
	stale := s.Job("web").Preparation()
	s.update("v3")

	pinned(&stale)
	stale.Pulled = true
	s.Do(&stale, nil)
	s.prepare(pinned)
	s.wait(time.Hour)
	s.expect("running", "v1@a:running")

	s.prepare(func(command *shard.PrepareImages) { command.Pulled = true })
	if !s.Job("web").Task(0).Stopping() {
		t.Errorf("the task is %+v", s.Job("web").Task(0))
	}
}
