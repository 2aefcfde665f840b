package api_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

var web = structs.JobID{Entitlement: "default", Name: "web"}

func newClient(t *testing.T, config api.Config, options api.Options) *api.Client {
	client, err := api.NewClient(config, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func jobNamed(name string, count int) structs.Job {
	return structs.Job{Name: name, Count: &count, TaskSpec: structs.TaskSpec{Command: []string{"/bin/web"}}}
}

// startWithWeb returns a client that has run a job, and so knows every server and has a connection to the first.
func startWithWeb(t *testing.T, servers int, options api.Options) (*apitest.Cluster, *api.Client) {
	cluster := apitest.Start(t, servers)
	client := newClient(t, cluster.Config, options)
	if _, err := client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: []structs.Job{jobNamed("web", 3)}},
		api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	return cluster, client
}

func answeredBy(t *testing.T, client *api.Client) (string, api.Meta) {
	t.Helper()

	cluster, meta, err := client.Cluster(t.Context(), api.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return cluster.Server, meta
}

func wantError(t *testing.T, err error, code structs.Code, text string) {
	t.Helper()
	if structs.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s), want %s with %q", err, structs.CodeOf(err), code, text)
	}
}

func TestClientLeavesAServerThatIsDeadOrHung(t *testing.T) {
	for name, fault := range map[string]func(*apitest.Server){
		"killed": (*apitest.Server).Kill, "frozen": (*apitest.Server).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, client := startWithWeb(t, 3, api.Options{HangTimeout: time.Second})

			// The first has a kept-alive connection, and the second none.
			fault(cluster.Members[0])
			fault(cluster.Members[1])

			if server, _ := answeredBy(t, client); server != "s2" {
				t.Errorf("%s answered", server)
			}
			if order := client.Addresses(); order[0] != cluster.Members[2].Address || len(order) != 3 {
				t.Errorf("the order is now %v", order)
			}
		})
	}
}

// The read may block for longer than a test may run, so only a ping can end it.
func TestBlockingReadMovesOnWhenItsServerHangs(t *testing.T) {
	t.Parallel()
	cluster, client := startWithWeb(t, 2, api.Options{HangTimeout: time.Second})
	_, meta, err := client.JobStatus(t.Context(), web, api.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}

	counts := make(chan int, 1)
	go func() {
		status, _, _ := client.JobStatus(t.Context(), web, api.ReadOptions{Cursor: meta.Cursor, Wait: api.MaxWait})
		counts <- status.Count
	}()

	cluster.AwaitWatchers(t, 1)
	cluster.Members[0].Freeze()
	cluster.AwaitWatchers(t, 2)
	cluster.Update(func(s *apitest.State) { s.Jobs[web].Count = 7 })

	if count := <-counts; count != 7 {
		t.Errorf("the read gave a count of %d", count)
	}
}

func TestWriteIsRepeatedWithOneKey(t *testing.T) {
	for _, given := range []string{"", "mine"} {
		cluster, client := startWithWeb(t, 2, api.Options{})
		noLeader := structs.Errorf(structs.CodeUnavailable, "no leader")
		cluster.Update(func(s *apitest.State) { s.Keys, s.Refusals = nil, []error{noLeader, noLeader, noLeader} })

		change, err := client.ScaleJob(t.Context(), web, structs.ScaleJobRequest{Count: new(5)}, api.WriteOptions{IdempotencyKey: given})
		if err != nil || change.Count != 5 {
			t.Fatal(change, err)
		}

		keys := apitest.Look(cluster.Backend, func(s *apitest.State) []string { return s.Keys })
		if len(keys) != 4 || len(slices.Compact(slices.Clone(keys))) != 1 || given != "" && keys[0] != given {
			t.Errorf("given %q, the servers got %q", given, keys)
		}
	}
}

func TestRetriesEndAndRefusalsAreFinal(t *testing.T) {
	cluster, client := startWithWeb(t, 1, api.Options{RetryFor: 100 * time.Millisecond})

	conflict := &structs.Error{Code: structs.CodeConflict, Message: "busy", Field: "count"}
	cluster.Update(func(s *apitest.State) { s.Refusals = []error{conflict} })
	_, err := client.StopJob(t.Context(), web, api.WriteOptions{})
	if got := structs.AsError(err); got == nil || *got != *conflict {
		t.Errorf("a refusal became %#v", got)
	}

	noLeader := structs.Errorf(structs.CodeUnavailable, "no leader")
	cluster.Update(func(s *apitest.State) { s.Refusals = slices.Repeat([]error{noLeader}, 1000) })
	_, err = client.StopJob(t.Context(), web, api.WriteOptions{})
	wantError(t, err, structs.CodeUnavailable, "no leader (the change may or may not have been made)")

	_, err = client.StopJob(t.Context(), web, api.WriteOptions{IdempotencyKey: "a\r\nb"})
	wantError(t, err, structs.CodeInvalid, "idempotency key")

	cluster.Members[0].Kill()
	_, err = client.AllJobs(t.Context(), "")
	wantError(t, err, structs.CodeUnavailable, cluster.Members[0].Address+": connect: connection refused")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = client.AllJobs(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
}

func TestStaleAnswerIsTheLastResort(t *testing.T) {
	warnings := 0
	cluster, client := startWithWeb(t, 2, api.Options{OnStale: func([]string) { warnings++ }})

	cluster.Members[0].Stale.Store(true)
	if server, meta := answeredBy(t, client); server != "s1" || meta.Stale || warnings != 0 {
		t.Errorf("%s answered, with %+v and %d warnings", server, meta, warnings)
	}

	cluster.Members[1].Stale.Store(true)
	if _, meta := answeredBy(t, client); !meta.Stale || warnings != 1 {
		t.Errorf("with no leader anywhere: %+v and %d warnings", meta, warnings)
	}
	if _, meta, err := client.MachineStatus(t.Context(), "gone", api.ReadOptions{}); err == nil || !meta.Stale {
		t.Errorf("a stale refusal gave %+v, %v", meta, err)
	}
	if health, err := client.Health(t.Context()); err != nil || health.OK {
		t.Errorf("health is %+v, %v", health, err)
	}
}

func TestAnotherClustersServerGetsNoRequest(t *testing.T) {
	ours, theirs := apitest.Start(t, 1), apitest.Start(t, 1)
	config := ours.Config
	config.Addresses = theirs.Config.Addresses

	_, err := newClient(t, config, api.Options{}).ResumeCluster(t.Context(), structs.ResumeClusterRequest{}, api.WriteOptions{})
	wantError(t, err, structs.CodeUnauthenticated, "no server has a certificate from the configured CA")

	// A remembered address may have passed to another cluster since.
	client := newClient(t, ours.Config, api.Options{Known: theirs.Config.Addresses})
	if _, err := client.ResumeCluster(t.Context(), structs.ResumeClusterRequest{}, api.WriteOptions{}); err != nil {
		t.Error(err)
	}
	if !slices.Equal(client.Addresses(), ours.Config.Addresses) {
		t.Errorf("the client still knows %v", client.Addresses())
	}
	if keys := apitest.Look(theirs.Backend, func(s *apitest.State) []string { return s.Keys }); len(keys) > 0 {
		t.Error("the other cluster got the write")
	}
}

func TestAllPagesAreJoined(t *testing.T) {
	const many = structs.MaxPageLimit + 5
	cluster, client := startWithWeb(t, 1, api.Options{})
	cluster.Update(func(s *apitest.State) {
		s.Jobs[web].Count = many
		apitest.Succeed(s.Jobs[web])
		s.Machines = make([]structs.MachineStatus, many)
		for i := range s.Machines {
			s.Machines[i].Name = fmt.Sprintf("m%05d", i)
		}
	})

	status, err := client.JobStatusWithAllTasks(t.Context(), web)
	if err != nil || len(status.Tasks) != many || status.Tasks[many-1].Index != many-1 {
		t.Errorf("%d tasks, %v", len(status.Tasks), err)
	}
	if machines, err := client.AllMachines(t.Context(), structs.MachineQuery{}); err != nil || len(machines) != many {
		t.Errorf("%d machines, %v", len(machines), err)
	}
	if jobs, err := client.AllJobs(t.Context(), "other"); err != nil || jobs == nil || len(jobs) > 0 {
		t.Errorf("an empty list is %#v, %v", jobs, err)
	}
}

func TestClientTunnelsThroughItsProxy(t *testing.T) {
	cluster := apitest.Start(t, 1)

	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if "https://"+r.Host != cluster.Members[0].Address || r.Header.Get("Authorization") != "" {
			t.Errorf("the proxy was asked for %s with %v", r.Host, r.Header)
			return
		}
		server, err := net.Dial("tcp", r.Host)
		if err != nil {
			return
		}
		defer server.Close()

		caller, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer caller.Close()

		tunnels.Add(1)
		_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(caller, server) }()
		_, _ = io.Copy(server, caller)
	}))
	t.Cleanup(proxy.Close)

	options := api.Options{Proxy: &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}}
	identity, err := newClient(t, cluster.Config, options).Identity(t.Context())
	if err != nil || identity.Role != structs.RoleAdmin || tunnels.Load() == 0 {
		t.Errorf("got %+v, %v through %d tunnels", identity, err, tunnels.Load())
	}
}
