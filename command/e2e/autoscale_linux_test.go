package e2e

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const scalingPatience = 3 * time.Minute

// busy is a job "web" whose tasks spend 10 ms of CPU on each request.
func busy(t *testing.T, c *harness.Cluster, fields ...string) string {
	buildProgram(t, c, "./testdata/busy")
	const checked = "port \"http\" {}\ncheck {\nport = \"http\"\npath = \"/metrics\"\ntimeout = \"1m\"\n}"
	return job(c, "web", "exec $SHARED/busy", append(fields, checked, quickly)...)
}

// request sends so many requests a second, spread over a service's endpoints, until it is stopped.
func request(t *testing.T, c *harness.Cluster, name string, perSecond time.Duration) (stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*scalingPatience)
	var running sync.WaitGroup
	var endpoints endpointList
	followEndpoints(ctx, c, name, &running, &endpoints)

	running.Go(func() {
		for ticks, sent := time.Tick(time.Second/perSecond), 0; ctx.Err() == nil; <-ticks {
			if list := *endpoints.Load(); len(list) > 0 {
				sent++
				asking, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+list[sent%len(list)].HostPort("http"), nil)
				running.Go(func() {
					if response, err := http.DefaultTransport.RoundTrip(asking); err == nil {
						_ = response.Body.Close()
					}
				})
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func awaitSize(c *harness.Cluster, name string, count int) {
	c.AwaitWithin(scalingPatience, "the job has its size", func() error {
		status := c.Job(name)
		return harness.Expect(status.Count == count && status.Healthy == count && status.Placed == count,
			"it has %d healthy tasks of %d, and not %d: %+v", status.Healthy, status.Count, count, status.Autoscale)
	})
}

func TestAServiceGrowsWithItsLoadAndThenGivesUpItsMachines(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	apply(c, "entitlement \"day\" {\nquota { machines = 3 }\n}\nentitlement \"night\" {\nquota { machines = 2 }\n}", "-overbook").Exits(0)
	c.RunJobs(busy(t, c, `entitlement = "day"`, "spread {\nby = \"machine\"\nmax_per = 1\n}",
		"autoscale {\nmax = 10\ncpu = 0.6\nshrink_after = \"15s\"\n}")).Exits(0)

	// That is 0.15 cores, and each task is to have 0.06.
	began, stop := time.Now(), request(t, c, "day/web", 15)
	awaitSize(c, "day/web", 3)
	t.Logf("it had 3 healthy tasks %.0f s after the load began", time.Since(began).Seconds())
	c.Twine("job", "status", "day/web").Says("from 1 to 10 tasks", "to 3: cpu is 0.1", "the target is 0.06 cores a task")

	c.RunJobs(job(c, "crunch", idle, filling("night", 2)), "-detach").Exits(0)
	c.Throughout(35*time.Second, "it keeps its size under steady load", func() error {
		status := c.Job("day/web")
		return harness.Expect(status.Count == 3, "it decided %+v", status.Autoscale.Decisions)
	})
	equal(t, "the tasks of night that have a machine", c.Job("night/crunch").Placed, 0)

	stop()
	began = time.Now()
	awaitSize(c, "day/web", 1)
	c.AwaitJob("night/crunch", "is healthy", allHealthy)
	t.Logf("its machines ran another entitlement's tasks %.0f s after the load ended", time.Since(began).Seconds())

	awaitOwners(c, map[string]int{"day": 1, "night": 2}, map[string]string{"day": "web", "night": "crunch"})
	c.Twine("job", "autoscale", "day/web").Says("REASON", "for 15s, ", "would have done")
	c.Twine("events", "-type", "job.autoscaled").Says("was scaled from")
}

func TestAServiceGrowsByAMetricThatItExposesAsFarAsItsQuota(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	apply(c, "entitlement \"default\" {\nquota { cpu = 0.2 }\n}").Exits(0)
	c.RunJobs(busy(t, c, "autoscale {\nmax = 10\nmetric \"requests_total\" {\nport = \"http\"\ntarget = 1\n}\n}")).Exits(0)

	request(t, c, "web", 10)
	awaitSize(c, "web", 2)
	c.AwaitWithin(scalingPatience, "it says what holds it", func() error {
		return harness.Expect(c.Job("web").Autoscale.Holding != "", "it does not")
	})
	c.Twine("job", "status", "web").Says("requests_total is", "the quota of entitlement default has no room")
	equal(t, "the count", c.Job("web").Count, 2)

	checkRefused(t, c.Command("job", "metric", "web", "requests_total", "5"), "is read from the tasks")
	checkRefused(t, c.Command("job", "scale", "web", "11"), "is autoscaled from 1 to 10 tasks")
}

func TestAServiceFollowsAPostedMetricFromZero(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	file := job(c, "mailer", idle, quickly, "autoscale {\nmin = 0\nmax = 5\nshrink_after = \"10s\"\nmetric \"backlog\" { target = 100 }\n}")
	c.RunJobs(file).Exits(0)
	equal(t, "the count at first", c.Job("mailer").Count, 0)

	follower := c.Servers[slices.IndexFunc(c.Servers, func(server *harness.Member) bool { return server != c.Leader() })]
	client, id := c.NewClient(follower), harness.JobID("mailer")
	refusal := client.PostMetric(t.Context(), id, "backlog", structs.PostMetricRequest{Value: new(-1.0)}, api.WriteOptions{})
	equal(t, "the answer to a negative value", structs.CodeOf(refusal), structs.CodeInvalid)
	equal(t, "the samples ignored", follower.Metrics()["twine_usage_samples_ignored_total"], 1)
	checkRefused(t, c.Command("job", "metric", "mailer", "backlogs", "1"), `did you mean "backlog"`)

	follow := func(backlog float64, count int) {
		c.AwaitWithin(scalingPatience, "the count follows", func() error {
			err := client.PostMetric(t.Context(), id, "backlog", structs.PostMetricRequest{Value: new(backlog)}, api.WriteOptions{})
			time.Sleep(time.Second)
			return harness.Expect(err == nil && c.Job("mailer").Count == count, "it is %d: %v", c.Job("mailer").Count, err)
		})
		awaitSize(c, "mailer", count)
	}
	follow(250, 3)
	c.RunJobs(file).Exits(0)
	equal(t, "the count after its file is run again", c.Job("mailer").Count, 3)
	follow(0, 0)
}

func TestUsageOutlivesALeaderAndAMigrationAndLeadsToBetterRequests(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	file := job(c, "web", idle, quickly, "resources {\ncpu = 1\nmemory = \"512MiB\"\n}", "rightsize {\nobserve = \"10s\"\nmin_cpu = 0.25\n}")
	c.RunJobs(file).Exits(0)

	c.AwaitWithin(scalingPatience, "a new version has rolled out", func() error {
		status := c.Job("web")
		return harness.Expect(status.Version == 2 && status.Rollout.State == structs.RolloutComplete, "it has version %d", status.Version)
	})
	equal(t, "its requests", c.Job("web").Spec.Resources.Requests(), structs.Requests{CPU: structs.Core / 4, Memory: 32 * structs.MiB})
	c.Twine("events", "-type", "job.rightsized").Says("asks for 0.25 cores and 32MiB", "of 512MiB")
	c.RunJobs(file).Exits(0).Says("that rightsize gave it")
	equal(t, "the version after its file is run again", c.Job("web").Version, 2)

	var before, after structs.JobUsageHistory
	c.Twine("job", "usage", "web", "-json").Decode(&before)
	c.Twine("shard", "create", "second")
	awaitVoters(c, "second", 3)
	c.Leader().Kill()
	c.Twine("entitlement", "migrate", "default", "-shard", "second").Says("is in shard second")

	c.Twine("job", "usage", "web", "-json").Decode(&after)
	if was, is := before.Periods[0], after.Periods[0]; was.Memory == 0 || !is.Start.Equal(was.Start) || is.TaskSeconds < was.TaskSeconds {
		t.Errorf("its first period was %+v, and is %+v", was, is)
	}
	c.Twine("job", "usage", "web", "-by", "5m").Says("PEAK-MEMORY", `In its file`, `memory = "512MiB"`)
}
