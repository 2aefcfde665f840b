package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/server"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/structs"
)

func TestEveryServerReadsEveryAcknowledgedWrite(t *testing.T) {
	c := newCluster(t, 3)
	clients := []*api.Client{c.client(0), c.client(1), c.client(2)}
	must(clients[1].SubmitJobs(t.Context(), jobsOf(service("web", 0)), api.WriteOptions{}))(t)

	for count := 1; count <= 60; count++ {
		must(clients[count%3].ScaleJob(t.Context(), jobID("web"), structs.ScaleJobRequest{Count: new(count)}, api.WriteOptions{}))(t)
		status, meta, err := clients[(count+1)%3].JobStatus(t.Context(), jobID("web"), api.ReadOptions{})
		if err != nil || (status.Count != count && !meta.Stale) {
			t.Fatalf("wrote %d and read %d: %v", count, status.Count, err)
		}
	}
}

func TestARepeatedWriteHappensOnceAlsoAcrossAFailover(t *testing.T) {
	c := newCluster(t, 3)
	must(c.client(0).SubmitJobs(t.Context(), jobsOf(service("web", 1)), api.WriteOptions{}))(t)

	once := api.WriteOptions{IdempotencyKey: "deploy-7"}
	first := must(c.client(0).RestartJob(t.Context(), jobID("web"), structs.RestartJobRequest{}, once))(t)
	if err := c.servers[0].Close(); err != nil {
		t.Fatal(err)
	}

	again := must(c.client(2).RestartJob(t.Context(), jobID("web"), structs.RestartJobRequest{}, once))(t)
	status := must(c.client(1).JobStatusWithAllTasks(t.Context(), jobID("web")))(t)
	if again.Revision != first.Revision || status.Rollout.Revision != first.Revision {
		t.Errorf("revisions %d, then %d, and the job is at %d", first.Revision, again.Revision, status.Rollout.Revision)
	}
	if _, err := c.client(1).StopJob(t.Context(), jobID("web"), once); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("the key was good for another request: %v", err)
	}
}

func TestARequestTooLargeForOneEntryIsCheckedWhole(t *testing.T) {
	client := newCluster(t, 1).client(0)
	var jobs []structs.Job
	for i := range 2500 {
		jobs = append(jobs, service(fmt.Sprintf("job-%04d", i), 1))
	}

	batch := jobs[len(jobs)-1]
	batch.Type = structs.JobBatch
	must(client.SubmitJobs(t.Context(), jobsOf(batch), api.WriteOptions{}))(t)

	_, err := client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{})
	if listed := must(client.AllJobs(t.Context(), ""))(t); structs.CodeOf(err) != structs.CodeConflict || len(listed) != 1 {
		t.Fatalf("%d jobs exist after %v", len(listed), err)
	}

	changes := must(client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: jobs[:len(jobs)-1]}, api.WriteOptions{}))(t).Jobs
	listed := must(client.AllJobs(t.Context(), ""))(t)
	for i, job := range jobs[:len(jobs)-1] {
		if changes[i].Name != job.Name || listed[i].Name != job.Name {
			t.Fatalf("at %d: changed %s and listed %s", i, changes[i].Name, listed[i].Name)
		}
	}
}

func TestAdminFileIsPrivateAndLearnsOfNewServers(t *testing.T) {
	c := newCluster(t, 2)
	eventually(t, "admin.json lists both servers", func() bool { return len(c.admin().Addresses) == 2 })

	for _, name := range []string{"server.token", "agent.token", "admin.json"} {
		if mode := must(os.Stat(filepath.Join(c.configs[0].DataDir, name)))(t).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestAFoundingThatWasCutShortGoesOn(t *testing.T) {
	c := &cluster{t: t, servers: make([]*server.Server, 1)}
	c.configs = []server.Config{{DataDir: t.TempDir(), Name: "s0", Bind: peertest.Address(), Logger: hclog.NewNullLogger()}}
	dir := filepath.Join(c.configs[0].DataDir, "server")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	charter := must(founding.Begin(dir, "key", time.Now()))(t)

	c.start(0)
	cluster, _, err := c.client(0).Cluster(t.Context(), api.ReadOptions{})
	if err != nil || cluster.ID != charter.Cluster.ID || c.admin().Token != charter.AdminToken {
		t.Errorf("founded %q, and had begun %q: %v", cluster.ID, charter.Cluster.ID, err)
	}
	if left, _ := founding.Resume(dir); left != nil {
		t.Error("the tokens' secrets were kept")
	}
}

func TestALogWithoutItsIdentityIsRefused(t *testing.T) {
	c := newCluster(t, 1)
	_ = c.servers[0].Close()
	if err := os.Remove(filepath.Join(c.configs[0].DataDir, "server", peer.CredentialsFile)); err != nil {
		t.Fatal(err)
	}

	if _, err := server.Start(t.Context(), c.configs[0]); err == nil || !strings.Contains(err.Error(), "restore that file") {
		t.Errorf("got %v", err)
	}
}

func TestRemovingTheLeaderAndThenADeadServer(t *testing.T) {
	c := newCluster(t, 4)
	client := c.client(1)

	if err := client.RemoveServer(t.Context(), "s0", api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the removed server stops", func() bool { return c.servers[0].Err() != nil })
	if err := c.servers[0].Err(); !strings.Contains(err.Error(), "was removed") {
		t.Errorf("it stopped with %v", err)
	}
	_ = c.servers[0].Close()

	_ = c.servers[3].Close()
	if err := client.RemoveServer(t.Context(), "s2", api.WriteOptions{}); structs.CodeOf(err) != structs.CodeConflict {
		t.Fatalf("removing a live server beside a dead one gave %v", err)
	}
	if err := client.RemoveServer(t.Context(), "s3", api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}

	must(client.SubmitJobs(t.Context(), jobsOf(service("web", 1)), api.WriteOptions{}))(t)
	returned := must(server.Start(t.Context(), c.configs[3]))(t)
	defer returned.Close()
	eventually(t, "the server that was away learns of its removal", func() bool { return returned.Err() != nil })
}
