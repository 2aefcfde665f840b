package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// pastEveryTimeout is longer than a silent machine gets, even from a new leader.
const pastEveryTimeout = 20 * time.Second

// Scripts for job.
const (
	idle = "exec sleep 3600"
	// ticking numbers its lines, so that a lost or repeated one shows.
	ticking = `n=0; while :; do n=$((n + 1)); echo "tick $TWINE_TASK_INDEX $$ $n"; sleep 0.5; done`
)

// quickly is for a job whose rollouts need not wait for the default min_healthy.
const quickly = `update { min_healthy = "100ms" }`

// job returns a job that runs a shell script, in which $SHARED is the cluster's shared directory.
func job(c *harness.Cluster, name, script string, fields ...string) string {
	return fmt.Sprintf("job %q {\ncommand = [\"/bin/sh\", \"-c\", %q]\nenv = { SHARED = %q }\n%s\n}\n",
		name, script, c.Shared, strings.Join(fields, "\n"))
}

// tasks is the fields of a job with so many small tasks.
func tasks(count int) string {
	return fmt.Sprintf("count = %d\nresources { memory = \"32MiB\" }", count)
}

// sharedLines returns the lines that tasks have added to a file in $SHARED.
func sharedLines(c *harness.Cluster, name string) []string {
	return lines(c.ReadFile(filepath.Join(c.Shared, name)))
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func equal[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func equalLists[V comparable](t *testing.T, what string, got, want []V) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s are %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allHealthy(status structs.JobStatus) bool {
	return status.Healthy == status.Count && status.Placed == status.Count
}

// processOf returns the process that a task's status names, and fails unless it really is that task, on that machine.
func processOf(t *testing.T, c *harness.Cluster, task structs.TaskStatus) harness.Process {
	t.Helper()

	for _, process := range c.Member(task.Machine).Tasks() {
		if process.PID == task.PID && process.Getenv("TWINE_TASK_INDEX") == strconv.Itoa(task.Index) {
			return process
		}
	}
	t.Fatalf("no process on %s is the task %+v", task.Machine, task)
	return harness.Process{}
}

// snapshot is a job as the cluster describes it and as the machines run it.
type snapshot struct {
	cluster   *harness.Cluster
	status    structs.JobStatus
	processes []harness.Process
}

func takeSnapshot(t *testing.T, c *harness.Cluster, name string) snapshot {
	t.Helper()

	before := snapshot{cluster: c, status: c.AwaitJob(name, "is healthy", allHealthy), processes: c.Tasks()}
	equal(t, "the number of tasks' processes", len(before.processes), before.status.Count)
	return before
}

// sameProcesses needs no server.
func (s snapshot) sameProcesses() error {
	now := s.cluster.Tasks()
	return harness.Expect(slices.Equal(now, s.processes), "the tasks' processes are %v, and were %v", now, s.processes)
}

// checkUndisturbed fails if any task has been restarted or moved, or is counted so.
func (s snapshot) checkUndisturbed(t *testing.T) {
	t.Helper()

	status := s.cluster.AwaitJob(s.status.Name, "is healthy", allHealthy)
	for i, task := range status.Tasks {
		was := s.status.Tasks[i]
		if task.PID != was.PID || task.Run != was.Run || task.Restarts != 0 || task.LastExit != nil {
			t.Fatalf("the task is %+v, and was %+v", task, was)
		}
	}
	must(t, s.sameProcesses())
}

func checkNoEvents(t *testing.T, c *harness.Cluster, types ...string) {
	t.Helper()

	for _, event := range c.Events(structs.EventQuery{}) {
		if slices.Contains(types, event.Type) {
			t.Fatalf("there is an event %s: %s", event.Type, event.Message)
		}
	}
}

// checkRefused fails unless the program exits with 1 and one plain error that has the phrases.
func checkRefused(t *testing.T, program *harness.Program, phrases ...string) {
	t.Helper()

	program.Exits(1)
	_, sentence, _ := strings.Cut(program.Stderr(), "Error: ")
	t.Logf("Error: %s", sentence)
	if len(lines(sentence)) != 1 {
		t.Fatalf("want one line of error from %v", program)
	}
	for _, phrase := range phrases {
		if !strings.Contains(sentence, phrase) {
			t.Fatalf("%q is not in the error of %v", phrase, program)
		}
	}
}

func example(t *testing.T, name string) string {
	t.Helper()

	// Reading their directory tells "go test" that the result depends on the examples.
	path, err := filepath.Abs(filepath.Join("..", "..", "website", "examples", name))
	must(t, err)
	_, err = os.ReadDir(filepath.Dir(path))
	must(t, err)
	return path
}
