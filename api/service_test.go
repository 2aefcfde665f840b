package api_test

import (
	"iter"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestFollowServiceGivesEveryPageAfterEachChangeAndOutlivesErrors(t *testing.T) {
	const count = structs.MaxPageLimit + 1
	cluster := apitest.Start(t, 2)
	client := newClient(t, cluster.Config, api.Options{})

	next, stop := iter.Pull2(client.FollowService(t.Context(), web))
	defer stop()
	expect := func(endpoints int) {
		t.Helper()
		if service, err, _ := next(); err != nil || len(service.Endpoints) != endpoints {
			t.Fatalf("got %d endpoints and %v, want %d", len(service.Endpoints), err, endpoints)
		}
	}

	if _, err, _ := next(); structs.CodeOf(err) != structs.CodeNotFound {
		t.Fatalf("a job that does not exist gives %v", err)
	}
	job := jobNamed("web", count)
	job.Ports = []structs.Port{{Name: "http"}}
	if _, err := client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	expect(count)

	cluster.Members[0].Kill()
	cluster.Update(func(s *apitest.State) {
		apitest.Succeed(s.Jobs[web])
		s.Jobs[web].Tasks[count-1].Healthy = false
	})
	expect(count - 1)
}
