package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	// warmUpJobs open the connections, and are not counted.
	warmUpJobs = 6
	// The pause between two jobs is random, so that they fall in step with no timer.
	leastPause, mostPause = 30 * time.Millisecond, 70 * time.Millisecond
)

// roomyAgent offers room for all the small tasks of a benchmark.
var roomyAgent = []string{"-cpu", "8", "-memory", "16GiB"}

// startTimes is how long after its submission each job reached each point.
type startTimes struct {
	committed, process, announced []time.Duration
}

// sign is word of a job, and when it came.
type sign struct {
	job string
	at  time.Time
	err error
}

// entrance is one server, as a client that stays with it.
type entrance struct {
	client *api.Client
	// started has the server's task.started events.
	started <-chan sign
}

// timeStarts submits jobs of one task, one at a time and to each server in turn.
func timeStarts(t *trial, servers, jobs int) startTimes {
	c := harness.Start(t, servers, 0)
	for range servers {
		c.AddAgent(roomyAgent...)
	}
	c.AwaitWhole()

	fifo := filepath.Join(c.Shared, "started")
	written := readFIFO(t, fifo)
	var entrances []entrance
	for _, server := range c.Servers {
		client := c.NewClient(server)
		entrances = append(entrances, entrance{client, followStarts(t, client)})
	}

	var times startTimes
	for i := range warmUpJobs + jobs {
		name, door := fmt.Sprintf("job-%d", i), entrances[i%servers]
		job := smallJob(name, 1, "/bin/sh", "-c", `echo $TWINE_JOB > "$0"; exec sleep 3600`, fifo)
		time.Sleep(leastPause + rand.N(mostPause-leastPause))

		began := time.Now()
		t.submit(door.client, job)
		committed := time.Since(began)

		process, announced := awaitSign(t, written, name), awaitSign(t, door.started, name)
		if i >= warmUpJobs {
			times.committed = append(times.committed, committed)
			times.process = append(times.process, process.Sub(began))
			times.announced = append(times.announced, announced.Sub(began))
		}
	}

	if running := len(c.Tasks()); running != warmUpJobs+jobs {
		t.Fatalf("%d tasks run, of %d", running, warmUpJobs+jobs)
	}
	return times
}

// newSigns has room for every job, so that no sign is timed late for want of a reader.
func newSigns() chan sign { return make(chan sign, warmUpJobs+maxJobs+1) }

// readFIFO makes a FIFO that any task can write its job's name to.
func readFIFO(t *trial, path string) <-chan sign {
	t.check(syscall.Mkfifo(path, 0o600))
	t.check(os.Chmod(path, 0o622))

	// Being a writer too, it sees no end between two tasks.
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	t.check(err)
	t.Cleanup(func() { _ = fifo.Close() })

	signs := newSigns()
	go func() {
		for lines := bufio.NewScanner(fifo); lines.Scan(); {
			signs <- sign{job: lines.Text(), at: time.Now()}
		}
	}()
	return signs
}

func followStarts(t *trial, client *api.Client) <-chan sign {
	signs := newSigns()
	go func() {
		for event, err := range client.Events(t.Context(), structs.EventQuery{Type: "task.started", Follow: true}) {
			signs <- sign{job: event.Job, at: time.Now(), err: err}
		}
	}()
	return signs
}

// awaitSign passes over the signs of earlier jobs.
func awaitSign(t *trial, signs <-chan sign, job string) time.Time {
	for timeout := time.After(harness.Patience); ; {
		select {
		case next := <-signs:
			if t.check(next.err); next.job == job {
				return next.at
			}
		case <-timeout:
			t.Fatalf("gave up waiting for %s to start", job)
		}
	}
}
