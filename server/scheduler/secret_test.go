package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

func (s stack) put(name, value string) (change structs.SecretChange) {
	sealed := shard.Sealed{Box: []byte(value), Fingerprint: []byte(value)}
	s.Shard.Do(&shard.PutSecret{Entitlement: "default", Name: name, Sealed: sealed}, &change)
	return change
}

// valueIn returns the value that a task's version has of the secret "key".
func (s stack) valueIn(name string, index int) string {
	member, job := s.Shard.State().Job(pooltest.ID(name))
	return string(member.Secret("key").Value(job.SpecOf(job.Task(index)).SecretVersions["key"]).Sealed.Box)
}

func withKey(job structs.Job) structs.Job {
	job.SecretEnv = map[string]string{"KEY": "key"}
	return job
}

func TestAChangedSecretIsARolloutWithinTheBudget(t *testing.T) {
	s := newStack(t, "a", "b")
	s.put("key", "one")
	s.Run(withKey(pooltest.Service("web", 4, 1)))

	least := 4
	s.Committed = func(*shard.Plan) { least = min(least, s.Job("web").Tally.Healthy) }
	s.mention(fmt.Sprint(s.put("key", "one").Outcome, " ", len(s.put("key", "two").Jobs)), "unchanged 1")
	s.Settle()
	s.mention(s.valueIn("web", 0)+s.valueIn("web", 3), "twoone")

	s.Wait(time.Minute)
	s.mention(fmt.Sprint(s.valueIn("web", 3), least), "two3")
	s.mention(fmt.Sprint(s.Shard.Try(fsm.Origin{}, &shard.DeleteSecret{Entitlement: "default", Name: "key"}, nil)),
		"is needed by version 2 of job web")

	var change structs.JobChange
	s.Shard.Do(&shard.RevertJob{Job: pooltest.ID("web")}, &change)
	s.Wait(time.Minute)
	s.mention(fmt.Sprint(s.valueIn("web", 3), change.Warnings), "one[it has the secrets as they were")
}

func TestAMissingSecretHoldsTheRolloutBeforeAnyStop(t *testing.T) {
	s := newStack(t, "a")
	job := pooltest.Service("web", 2, 1)
	s.Run(job)
	placement := s.Job("web").Task(0).Placement.ID

	s.Run(withKey(job))
	s.Wait(time.Hour)
	s.mention(viewtest.Status(s.World, "web").Rollout.Reason, "there is no secret key")
	if task := s.Job("web").Task(0); task.Placement.ID != placement || task.Operation != nil {
		t.Fatalf("the task is %+v", task)
	}

	s.put("key", "one")
	s.Wait(time.Minute)
	s.mention(fmt.Sprint(viewtest.Status(s.World, "web").Rollout.State, s.valueIn("web", 1)), "completeone")
}

func TestANewSecretRunsNoFinishedWorkAndNoStepAgain(t *testing.T) {
	s := newStack(t, "a")
	s.put("key", "one")
	once, web := withKey(pooltest.Batch("once", 1, 1)), withKey(pooltest.Service("web", 1, 1))
	web.BeforeRollout = &structs.Step{Command: []string{"migrate"}}
	s.Run(once)
	s.Run(web)
	s.Finish("once", 0, 0)
	s.Finish("web-before-rollout", 0, 0)
	s.Wait(time.Minute)

	s.put("key", "two")
	s.Run(once)
	s.ExpectPlaced("once", 0)
	s.ExpectPlaced("web-before-rollout", 0)
	s.mention(s.valueIn("web", 0), "two")

	s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("once")}, nil)
	s.Settle()
	s.mention(s.valueIn("once", 0), "two")
}

func TestOnlyWhoMayChangeAJobChangesItsSecret(t *testing.T) {
	s := newStack(t, "a")
	job := withKey(pooltest.Service("web", 1, 1))
	job.User = "root"
	s.Run(job)
	err := s.Shard.Try(fsm.Origin{}, &shard.PutSecret{Entitlement: "default", Name: "key", CallerRole: structs.RoleDeployer}, nil)
	s.mention(fmt.Sprint(err), "may not change job default/web")
}
