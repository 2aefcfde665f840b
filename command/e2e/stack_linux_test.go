package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const databasePassword = "a-test-password"

func putSecret(c *harness.Cluster, name, value string, flags ...string) *harness.Program {
	return c.Piped(strings.NewReader(value+"\n"), append([]string{"secret", "put", name}, flags...)...)
}

// fetch uses a connection of its own, so that the client repeats nothing. With a form it posts.
func fetch(address string, form url.Values) (string, error) {
	client := http.Client{Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	send := client.Get
	if form != nil {
		send = func(address string) (*http.Response, error) { return client.PostForm(address, form) }
	}

	response, err := send("http://" + address)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", address, response.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

// stackLoad reads and writes through nginx, at whichever endpoints it has.
type stackLoad struct {
	endpoints endpointList
	stop      func()

	// These may be read after stop.
	reads, refusedWrites int
	pages                map[string]bool
	failures             []error
	confirmed            map[int64]string
}

func startStackLoad(t *testing.T, c *harness.Cluster) *stackLoad {
	ctx, cancel := context.WithCancel(t.Context())
	running := &sync.WaitGroup{}
	l := &stackLoad{stop: func() { cancel(); running.Wait() }, pages: map[string]bool{}, confirmed: map[int64]string{}}
	t.Cleanup(l.stop)

	followEndpoints(ctx, c, "web", running, &l.endpoints)
	repeat := func(pause time.Duration, request func(address string, turn int)) {
		running.Go(func() {
			for turn := 0; ctx.Err() == nil; turn++ {
				address := "no-endpoint.invalid:-1"
				if endpoints := *l.endpoints.Load(); len(endpoints) > 0 {
					address = endpoints[turn%len(endpoints)].HostPort("http")
				}
				request(address, turn)
				time.Sleep(pause)
			}
		})
	}

	repeat(5*time.Millisecond, func(address string, _ int) {
		page, err := fetch(address, nil)
		if l.reads++; err != nil {
			l.failures = append(l.failures, err)
		}
		l.pages[page] = true
	})
	repeat(30*time.Millisecond, func(address string, turn int) {
		text := "note " + strconv.Itoa(turn)
		answer, err := fetch(address+"/notes", url.Values{"text": {text}})
		if id, _ := strconv.ParseInt(answer, 10, 64); err == nil {
			l.confirmed[id] = text
		} else {
			l.refusedWrites++
		}
	})
	return l
}

func notesIn(t *testing.T, task structs.TaskStatus) (notes map[int64]string, standby bool, err error) {
	address := fmt.Sprintf("postgres://postgres:%s@%s:%d/?sslmode=disable", databasePassword, task.Address, task.Ports["sql"])
	conn, err := pgx.Connect(t.Context(), address)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = conn.Close(t.Context()) }()

	const query = "SELECT (SELECT coalesce(json_object_agg(id, text), '{}') FROM notes), pg_is_in_recovery()"
	err = conn.QueryRow(t.Context(), query).Scan(&notes, &standby)
	return notes, standby, err
}

// scrapedBy returns the job of each target that Prometheus has reached.
func scrapedBy(prometheus structs.TaskStatus) ([]string, error) {
	var answer struct {
		Data struct {
			ActiveTargets []struct {
				Health string
				Labels map[string]string
			}
		}
	}
	text, err := fetch(fmt.Sprintf("%s:%d/api/v1/targets", prometheus.Address, prometheus.Ports["http"]), nil)
	if err == nil {
		err = json.Unmarshal([]byte(text), &answer)
	}

	var jobs []string
	for _, target := range answer.Data.ActiveTargets {
		if target.Health == "up" {
			jobs = append(jobs, target.Labels["job"])
		}
	}
	slices.Sort(jobs)
	return jobs, err
}

// The steps are those of the example's README. It runs alone, since its clients count on the default stop_delay.
func TestTheExampleStackLosesNoRowAndNoRequest(t *testing.T) {
	harness.NeedRoot(t, "run PostgreSQL as its own user")
	harness.NeedProgram(t, "/usr/lib/postgresql/15/bin/postgres", "postgresql")
	harness.NeedProgram(t, "nginx", "nginx-light")
	harness.NeedProgram(t, "prometheus", "prometheus")

	c := harness.Start(t, 3, 3)
	file, program := example(t, "stack/stack.hcl"), filepath.Join(c.Shared, "stack")
	if output, err := exec.Command("go", "build", "-o", program, filepath.Dir(file)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	putSecret(c, "db-password", databasePassword).Exits(0)
	putSecret(c, "api-key", "the first key").Exits(0)
	c.Twine("job", "run", file, "-var", "stack="+program).Says("backup: scheduled")

	awaitScraped := func() {
		c.Await("Prometheus has found every task", func() error {
			jobs, err := scrapedBy(c.Job("prometheus").Tasks[0])
			return harness.Expect(strings.Join(jobs, " ") == "api api api db db prometheus web web", "it has %v: %v", jobs, err)
		})
	}
	awaitScraped()

	load := startStackLoad(t, c)
	c.Twine("job", "run", file, "-var", "stack="+program, "-var", "release=2")
	putSecret(c, "api-key", "the second key").Exits(0).Says("default/api: version 3 is running")
	c.Twine("job", "launch", "backup").Says("the launch succeeded")
	_, dump, _ := strings.Cut(strings.TrimSpace(c.Twine("job", "logs", "backup").Stdout()), "wrote ")
	if content, err := os.ReadFile(dump); err != nil || !strings.Contains(string(content), "CREATE TABLE public.notes") {
		t.Fatalf("the dump %q has no table: %v", dump, err)
	}

	before := c.Job("db").Tasks
	machine := c.Member(before[0].Machine)
	c.Twine("maintenance", "schedule", machine.Name, "-start", "40s", "-duration", "10s", "-loses", "power")
	c.Await("the window has started", func() error {
		return harness.Expect(len(c.Events(structs.EventQuery{Type: "maintenance.started"})) > 0, "not yet")
	})
	equal(t, "the processes left on the machine", len(machine.TaskProcesses()), 0)
	machine.PowerOff()
	machine.Start()

	after := c.AwaitJob("db", "is back", func(db structs.JobStatus) bool { return allHealthy(db) && db.Tasks[0].Run != before[0].Run }).Tasks
	equal(t, "the machine of the old primary", after[0].Machine, before[0].Machine)
	equal(t, "the run of the new primary", after[1].Run, before[1].Run)
	awaitScraped()
	load.stop()

	t.Logf("%d reads, %d rows confirmed, %d writes refused", load.reads, len(load.confirmed), load.refusedWrites)
	if len(load.failures) > 0 || len(load.pages) != 3 || len(load.confirmed) == 0 {
		t.Fatalf("the pages were %v, and the failures %v", load.pages, load.failures)
	}
	for index, task := range after {
		c.Await(fmt.Sprintf("task %d has every confirmed row", index), func() error {
			notes, standby, err := notesIn(t, task)
			for id, text := range load.confirmed {
				if notes[id] != text {
					return fmt.Errorf("row %d is %q, not %q: %w", id, notes[id], text, err)
				}
			}
			return harness.Expect(standby == (index == 0), "whether it is the standby is %v", standby)
		})
	}
	checkNoEvents(t, c, "task.forced", "task.failed", "task.template_failed")

	// PostgreSQL leaves a segment of shared memory behind if it is killed.
	c.Twine("job", "delete", "db")
	c.Twine("volume", "delete", "db", "-all").Says("deleted")
}
