package command

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestAWaitThatFollowsAnotherNamesTheWholeTimeout(t *testing.T) {
	cluster := apitest.Start(t, 1)
	cluster.Update(furnish)
	client, err := api.NewClient(cluster.Config, api.Options{})
	if err != nil {
		t.Fatal(err)
	}

	job := structs.Job{Name: "web"}
	job.Command = []string{"/bin/huge"}
	submitted, err := client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}

	options := waitOptions{timeout: time.Hour, spent: time.Hour - time.Millisecond}
	err = await(t.Context(), client, &console{out: io.Discard, err: io.Discard}, submitted.Jobs, options)
	if err == nil || !strings.HasPrefix(err.Error(), "Stopped waiting after 1h0m0s.") {
		t.Errorf("got %v", err)
	}
}
