package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const redisPassword = "a test's password"

// redisWriter adds one number after another to a set, on whichever of the endpoints takes writes.
type redisWriter struct {
	endpoints endpointList

	mutex sync.Mutex
	// acknowledged are the numbers that Redis has confirmed, the last of them at lastAt.
	acknowledged []int
	lastAt       time.Time
	longestGap   time.Duration
	// primaries are the endpoints that have confirmed them, in turn.
	primaries []structs.Endpoint
}

func dialRedis(endpoint structs.Endpoint) (redis.Conn, error) {
	return redis.Dial("tcp", endpoint.HostPort("redis"), redis.DialPassword(redisPassword), redis.DialReadTimeout(harness.Patience))
}

func startRedisWriter(t *testing.T, c *harness.Cluster) *redisWriter {
	ctx, cancel := context.WithCancel(t.Context())
	w, running := &redisWriter{}, &sync.WaitGroup{}
	t.Cleanup(func() { cancel(); running.Wait() })

	followEndpoints(ctx, c, "redis", running, &w.endpoints)
	running.Go(func() {
		for number, turn := 0, 0; ctx.Err() == nil; turn++ {
			if endpoints := *w.endpoints.Load(); len(endpoints) > 0 {
				number = w.write(ctx, endpoints[turn%len(endpoints)], number)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	return w
}

// write goes on until the endpoint fails it, and returns the next number. None is sent twice, so a repeat cannot hide a loss.
func (w *redisWriter) write(ctx context.Context, endpoint structs.Endpoint, number int) int {
	connection, err := dialRedis(endpoint)
	if err != nil {
		return number
	}
	defer func() { _ = connection.Close() }()

	for ; ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		number++
		if _, err := connection.Do("SADD", "numbers", number); err != nil {
			break
		}

		w.mutex.Lock()
		if len(w.primaries) == 0 || w.primaries[len(w.primaries)-1].HostPort("redis") != endpoint.HostPort("redis") ||
			w.primaries[len(w.primaries)-1].Version != endpoint.Version {
			w.primaries = append(w.primaries, endpoint)
		}
		if len(w.acknowledged) > 0 {
			w.longestGap = max(w.longestGap, time.Since(w.lastAt))
		}
		w.acknowledged, w.lastAt = append(w.acknowledged, number), time.Now()
		w.mutex.Unlock()
	}
	return number
}

// redisOutcome is what a disruption did to the writer.
type redisOutcome struct {
	acknowledged, lost, changes int
	longestGap                  time.Duration
}

func (o redisOutcome) String() string {
	return fmt.Sprintf("%d of %d acknowledged writes lost, %d changes of primary, at most %v without a write",
		o.lost, o.acknowledged, o.changes, o.longestGap.Round(10*time.Millisecond))
}

// settle waits until the job is whole and takes writes, and returns all that were acknowledged, and the primaries so far.
func (w *redisWriter) settle(c *harness.Cluster) (acknowledged []int, primaries []structs.Endpoint) {
	c.AwaitJob("redis", "is healthy", allHealthy)

	since := time.Now()
	c.Await("a write is acknowledged", func() error {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		acknowledged, primaries = w.acknowledged, w.primaries
		return harness.Expect(w.lastAt.After(since), "the last was at %v", w.lastAt)
	})
	return acknowledged, primaries
}

func (w *redisWriter) through(t *testing.T, c *harness.Cluster, disruption func(primary structs.Endpoint)) (outcome redisOutcome) {
	t.Helper()

	earlier, before := w.settle(c)
	w.mutex.Lock()
	w.longestGap = 0
	w.mutex.Unlock()

	disruption(before[len(before)-1])
	acknowledged, after := w.settle(c)

	connection, err := dialRedis(after[len(after)-1])
	must(t, err)
	defer func() { _ = connection.Close() }()
	stored, err := redis.Ints(connection.Do("SMEMBERS", "numbers"))
	must(t, err)
	slices.Sort(stored)

	for _, number := range acknowledged {
		if _, found := slices.BinarySearch(stored, number); !found {
			outcome.lost++
		}
	}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	outcome.acknowledged, outcome.changes, outcome.longestGap = len(acknowledged)-len(earlier), len(after)-len(before), w.longestGap
	return outcome
}

// updateAndDrainRedis runs the example, as edited, through an update and a drain of its primary's machine.
func updateAndDrainRedis(t *testing.T, edit func(file string) string) (c *harness.Cluster, w *redisWriter, update, drain redisOutcome) {
	t.Helper()
	harness.NeedProgram(t, "redis-server", "redis-server")
	c = harness.Start(t, 1, 4)

	program, file := buildExample(t, c, "redis"), edit(c.ReadFile(example(t, "redis/redis.hcl")))
	run := func(release string) {
		c.RunJobs(file, "-var", "program="+program, "-var", "password="+redisPassword, "-var", "release="+release).Exits(0)
	}
	run("1")
	w = startRedisWriter(t, c)

	update = w.through(t, c, func(structs.Endpoint) { run("2") })
	drain = w.through(t, c, func(primary structs.Endpoint) { c.Twine("machine", "drain", primary.Machine) })
	t.Logf("the update: %v", update)
	t.Logf("the drain: %v", drain)
	return c, w, update, drain
}

func buildExample(t *testing.T, c *harness.Cluster, name string) (program string) {
	t.Helper()
	return buildProgram(t, c, example(t, name))
}

// buildProgram puts the program of a directory where tasks can run it.
func buildProgram(t *testing.T, c *harness.Cluster, dir string) (program string) {
	t.Helper()

	program = filepath.Join(c.Shared, filepath.Base(dir))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

func TestRedisLosesNoWriteThroughAnUpdateAndADrain(t *testing.T) {
	t.Parallel()
	c, w, update, drain := updateAndDrainRedis(t, func(file string) string { return file })

	for _, outcome := range []redisOutcome{update, drain} {
		equal(t, "the writes that were lost", outcome.lost, 0)
		equal(t, "the changes of primary", outcome.changes, 1)
	}
	checkNoEvents(t, c, "task.forced", "task.failed")

	// A crash asks nobody, and may lose what the replicas had yet to get.
	crash := w.through(t, c, func(primary structs.Endpoint) {
		// Redis writes its title over its environment, so only its pid tells it apart.
		pid, processes := c.Job("redis").Tasks[primary.Index].PID, c.Member(primary.Machine).Tasks()
		processes[slices.IndexFunc(processes, func(p harness.Process) bool { return p.PID == pid })].Signal(syscall.SIGKILL)
		c.AwaitJob("redis", "has restarted", func(status structs.JobStatus) bool { return status.Tasks[primary.Index].Restarts > 0 })
	})
	t.Logf("a crash of the primary: %v", crash)
	if equal(t, "the changes of primary", crash.changes, 1); crash.lost >= update.acknowledged {
		t.Fatal("the task that came back empty has become the primary")
	}
	c.Twine("job", "delete", "redis")
}

// The controller's program still gives out roles and replaces a primary that has gone, but Twine does not ask it.
func TestRedisWithoutTaskControlChangesItsPrimaryMoreOften(t *testing.T) {
	t.Parallel()
	block := regexp.MustCompile(`task_control \{[^}]*\}`)
	_, _, update, _ := updateAndDrainRedis(t, func(file string) string { return block.ReplaceAllString(file, "") })

	if update.changes < 2 {
		t.Fatalf("the update had %d changes of primary, so the controller would have spared none", update.changes)
	}
}
