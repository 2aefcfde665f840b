package api_test

import (
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestTheClientWaitsAsLongAsItIsAskedToWithinItsPatience(t *testing.T) {
	t.Parallel()
	cluster := apitest.Start(t, 1)
	cluster.Update(func(s *apitest.State) {
		s.Tokens[apitest.AdminSecret] = structs.Identity{Token: "slow", Role: structs.RoleAdmin, Limits: structs.TokenLimits{Streams: 1}}
	})
	clientWith := func(patience time.Duration) *api.Client {
		client, err := api.NewClient(cluster.Config, api.Options{RetryFor: patience, HangTimeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
	refusals := func() int { return len(cluster.Members[0].Trail.Entries()) }

	holder := clientWith(time.Minute)
	_, meta, err := holder.Jobs(t.Context(), "", api.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	blocking := api.ReadOptions{Cursor: meta.Cursor, Wait: api.MaxWait}
	go func() { _, _, _ = holder.Jobs(t.Context(), "", blocking) }()
	cluster.AwaitWatchers(t, 1)

	if _, _, err := clientWith(time.Millisecond).Jobs(t.Context(), "", blocking); structs.CodeOf(err) != structs.CodeRateLimited {
		t.Fatalf("an impatient client got %v", err)
	}

	patient, began, ended := clientWith(time.Hour), time.Now(), make(chan error)
	go func() {
		_, _, err := patient.Jobs(t.Context(), "", blocking)
		ended <- err
	}()
	apitest.Await(t, "a second refusal", func() bool { return refusals() >= 2 })
	job := structs.Job{Name: "web", TaskSpec: structs.TaskSpec{Command: []string{"x"}}}
	if _, err := holder.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}

	if err := <-ended; err != nil || time.Since(began) < time.Second {
		t.Errorf("a patient client got %v after %v", err, time.Since(began))
	}
}
