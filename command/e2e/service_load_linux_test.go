package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	wantedRequests = 100_000
	// maxRounds bounds the updates and drains that the requests may take.
	maxRounds = 300
	// Each of the workers sends a burst of requests at each tick, which leaves the cores some time for the cluster.
	loadWorkers, loadBurst, loadTick = 4, 10, 10 * time.Millisecond
)

type endpointList = atomic.Pointer[[]structs.Endpoint]

// load is a client that follows a service's endpoints, spreads requests over them, and tries none twice.
type load struct {
	endpoints    endpointList
	sent, failed atomic.Int64
	firstFailure atomic.Pointer[error]
	stop         func()
}

// followEndpoints keeps a service's endpoints up to date until ctx ends. It returns once it has the first.
func followEndpoints(ctx context.Context, c *harness.Cluster, name string, running *sync.WaitGroup, into *endpointList) {
	client := c.NewClient()
	running.Go(func() {
		for service, err := range client.FollowService(ctx, harness.JobID(name)) {
			if err == nil {
				into.Store(&service.Endpoints)
			}
		}
	})
	c.Await("the client has the endpoints", func() error { return harness.Expect(into.Load() != nil, "it has none") })
}

func startLoad(t *testing.T, c *harness.Cluster, name string) *load {
	ctx, cancel := context.WithCancel(t.Context())
	running := &sync.WaitGroup{}
	l := &load{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(l.stop)

	followEndpoints(ctx, c, name, running, &l.endpoints)
	for range loadWorkers {
		running.Go(func() { l.work(ctx) })
	}
	return l
}

func (l *load) work(ctx context.Context) {
	client := &http.Client{Transport: &http.Transport{}, Timeout: harness.Patience}
	defer client.CloseIdleConnections()

	for ticks := time.Tick(loadTick); ctx.Err() == nil; <-ticks {
		for range loadBurst {
			if err := l.request(context.WithoutCancel(ctx), client); err != nil {
				l.failed.Add(1)
				l.firstFailure.CompareAndSwap(nil, &err)
			}
		}
	}
}

// request posts, since Go would silently repeat a GET that failed on a connection that it had kept.
func (l *load) request(ctx context.Context, client *http.Client) error {
	number, endpoints := int(l.sent.Add(1)), *l.endpoints.Load()
	if len(endpoints) == 0 {
		return errors.New("the service has no endpoint")
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+endpoints[number%len(endpoints)].HostPort("http"), nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	body, err := io.ReadAll(response.Body)
	return errors.Join(err, harness.Expect(strings.HasPrefix(string(body), "Hello from nginx"), "%s: %.80q", response.Status, body))
}

// nginx is the example's server with the default signal, on which it drops the requests that it has.
func nginx(t *testing.T, c *harness.Cluster, release string, fields ...string) string {
	script := fmt.Sprintf(`cp $SHARED/nginx.conf .; echo "listen $TWINE_IP:$TWINE_PORT_HTTP;" > listen.conf
test %s = broken && echo "no_such_directive;" >> nginx.conf
exec nginx -p "$TWINE_TASK_DIR" -e stderr -c nginx.conf`, release)
	must(t, os.WriteFile(filepath.Join(c.Shared, "nginx.conf"), []byte(c.ReadFile(example(t, "nginx.conf"))), 0o644))

	const checked = "port \"http\" {}\ncheck {\nport = \"http\"\npath = \"/\"\ntimeout = \"1m\"\n}"
	return job(c, "web", script, append(fields, tasks(3), checked, oneRestart)...)
}

// disrupt updates the service and drains one of its machines, again and again until the load has sent its requests.
func disrupt(t *testing.T, c *harness.Cluster, l *load, fields ...string) {
	t.Helper()

	rounds := 0
	for ; rounds == 0 || l.sent.Load() < wantedRequests; rounds++ {
		if rounds == maxRounds {
			t.Fatalf("only %d requests were sent in %d rounds", l.sent.Load(), rounds)
		}
		c.RunJobs(nginx(t, c, strconv.Itoa(rounds), fields...)).Exits(0)

		machine := c.Job("web").Tasks[0].Machine
		c.Twine("machine", "drain", machine)
		c.AwaitJob("web", "is healthy", allHealthy)
		c.Twine("machine", "undrain", machine)
	}

	l.stop()
	stops := len(c.Events(structs.EventQuery{Job: "web", Type: "task.stopping"}))
	t.Logf("%d of %d requests failed, through %d updates and drains, with %d stops", l.failed.Load(), l.sent.Load(), rounds, stops)
}

func TestAServiceLosesNoRequestThroughUpdatesDrainsAndBrokenVersions(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	c := harness.Start(t, 3, 3)
	c.RunJobs(nginx(t, c, "first", quickly)).Exits(0)
	l := startLoad(t, c, "web")

	c.RunJobs(nginx(t, c, "broken", quickly)).Exits(1).Says("no_such_directive", "reverted to version 1", "3 of 3 tasks healthy")
	c.RunJobs(nginx(t, c, "broken", "update { auto_revert = false }")).Exits(1).Says("halted")
	equal(t, "the tasks that serve", c.Job("web").Healthy, 2)

	fix := c.RunJobs(nginx(t, c, "fixed", quickly))
	c.AwaitJob("web", "is half fixed", func(status structs.JobStatus) bool { return status.Updated >= 2 })
	c.Leader().Kill()
	fix.Exits(0).Says("3 of 3 tasks healthy")

	disrupt(t, c, l, quickly)
	if first := l.firstFailure.Load(); first != nil {
		t.Fatalf("the first failure was: %v", *first)
	}
}

func TestAServiceWithNoStopDelayLosesRequests(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	c := harness.Start(t, 3, 3)
	const hasty = `stop_delay = "0s"`
	c.RunJobs(nginx(t, c, "first", quickly, hasty)).Exits(0)
	l := startLoad(t, c, "web")

	disrupt(t, c, l, quickly, hasty)
	if l.failed.Load() == 0 {
		t.Fatal("no request failed, so the load would not notice a task that is stopped too soon")
	}
}
