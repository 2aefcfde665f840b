package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

var webID = structs.JobID{Entitlement: "default", Name: "web"}

// transcript is output that a test reads while a command writes it.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// backgroundCommand is a command line that runs beside its test.
type backgroundCommand struct {
	t         *testing.T
	output    *transcript
	interrupt context.CancelFunc
	code      chan int
}

func emptyHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_CACHE_HOME", configVariable, entitlementVariable, proxyVariable,
	} {
		t.Setenv(name, "")
	}
}

// startIdleCluster returns a cluster in which nothing happens to a job until the test says so.
func startIdleCluster(t *testing.T, servers int) *apitest.Cluster {
	cluster := apitest.Start(t, servers)
	cluster.Update(func(s *apitest.State) { s.Settle = func(*structs.JobStatus) {} })

	emptyHome(t)
	t.Setenv(configVariable, filepath.Join(t.TempDir(), "admin.json"))
	writeConfig(t, os.Getenv(configVariable), cluster.Config)
	return cluster
}

func startCommand(t *testing.T, line, stdin string) *backgroundCommand {
	output := &transcript{}
	return startCommandOn(t, line, stdin, output, output)
}

func startCommandOn(t *testing.T, line, stdin string, w io.Writer, output *transcript) *backgroundCommand {
	ctx, cancel := context.WithCancel(t.Context())
	command := &backgroundCommand{t: t, output: output, interrupt: cancel, code: make(chan int, 1)}
	go func() { command.code <- Run(ctx, strings.Fields(line), strings.NewReader(stdin), w, w) }()

	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s printed:\n%s", line, output)
		}
	})
	return command
}

const webFile = `job "web" { command = ["/bin/web"] }`

func runWeb(t *testing.T) *backgroundCommand {
	command := startCommand(t, "twine job run -", webFile)
	command.await("0 of 1 updated")
	return command
}

func (c *backgroundCommand) await(text string) {
	c.t.Helper()
	apitest.Await(c.t, text, func() bool { return strings.Contains(c.output.String(), text) })
}

func (c *backgroundCommand) wantExit(code int, text string) {
	c.t.Helper()
	if got := <-c.code; got != code {
		c.t.Fatalf("the exit code is %d, not %d", got, code)
	}
	c.await(text)
}

func (c *backgroundCommand) wantOnce(texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		if count := strings.Count(c.output.String(), text); count != 1 {
			c.t.Errorf("%q was printed %d times", text, count)
		}
	}
}

func editWeb(cluster *apitest.Cluster, edit func(*structs.JobStatus)) {
	cluster.Update(func(s *apitest.State) { edit(s.Jobs[webID]) })
}

func TestWaitSaysEachThingOnceAsItHappens(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	run := runWeb(t)

	editWeb(cluster, func(job *structs.JobStatus) {
		job.Waiting = "no room"
		apitest.SetTasks(job, crashed(job.Rollout.StartedAt.Add(-time.Hour)))
		job.Tasks[0].LastExit.Message = "an exit of long ago"
	})
	run.await("default/web: waiting: no room")

	editWeb(cluster, func(job *structs.JobStatus) { apitest.SetTasks(job, crashed(time.Now())) })
	run.await("default/web: task 0: exited with code 3\n  | no such table\\x1b[0m\n")

	editWeb(cluster, apitest.Succeed)
	run.wantExit(0, "its task is healthy")
	run.wantOnce("0 of 1 updated", "no room", "exited with code 3")
	if text := run.output.String(); strings.Contains(text, "\x1b") || strings.Contains(text, "long ago") {
		t.Error("the pipe got an escape sequence or an old failure")
	}
}

func TestWaitFollowsALaterChange(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	run := runWeb(t)

	startCommand(t, "twine job scale web 2 -detach", "").wantExit(0, "scaling to 2 tasks")
	run.await("a later change overtook this one")

	editWeb(cluster, apitest.Succeed)
	run.wantExit(0, "2 of 2 tasks healthy")
	run.wantOnce("overtook")
}

func TestWaitFailsIfTheJobIsDeleted(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	run := runWeb(t)

	deletion := startCommand(t, "twine job delete web", "")
	deletion.await("left to stop")
	cluster.Update(func(s *apitest.State) { delete(s.Jobs, webID) })

	deletion.wantExit(0, "default/web: deleted")
	run.wantExit(exitFailure, "it was deleted before this change had ended")
}

func TestDeleteFailsIfTheJobIsRunAgain(t *testing.T) {
	startIdleCluster(t, 1)
	startCommand(t, "twine job run - -detach", webFile).wantExit(0, "created")

	deletion := startCommand(t, "twine job delete web", "")
	deletion.await("left to stop")
	startCommand(t, "twine job run - -detach", `job "web" { command = ["/bin/new"] }`).wantExit(0, "updated")
	deletion.wantExit(exitFailure, "the job is to stay")
}

func TestStaleAnswersEndNoWait(t *testing.T) {
	change := structs.JobChange{JobID: webID, Revision: 2}
	before := &structs.JobStatus{}
	before.Rollout = structs.Rollout{Revision: 1, State: structs.RolloutComplete}

	for _, removal := range []bool{false, true} {
		tracker := newTracker([]structs.JobChange{change}, removal, newProgress(&console{out: io.Discard}, true))
		lagging := update{sightings: []sighting{{id: webID, stale: true}, {id: webID, status: before, stale: true}}}
		if err := tracker.observe(lagging); err != nil || tracker.open != 1 {
			t.Errorf("with removal %v: %d open, %v", removal, tracker.open, err)
		}
	}
}

func TestWaitOutlivesItsServersAndEndsAtAnInterrupt(t *testing.T) {
	cluster := startIdleCluster(t, 2)
	run := runWeb(t)

	cluster.Members[0].Kill()
	editWeb(cluster, func(job *structs.JobStatus) { apitest.SetTasks(job, crashed(time.Now())) })
	run.await("exited with code 3")

	cluster.Members[1].Kill()
	run.await("still waiting, though no server answered")

	run.interrupt()
	run.wantExit(exitEndedEarly, "The change goes on")
}

func TestManyJobsAreFollowedByTheList(t *testing.T) {
	const jobs = 2000
	cluster := startIdleCluster(t, 1)
	cluster.Update(func(s *apitest.State) { s.Settle = settleByCommand })

	var file strings.Builder
	for i := range jobs - 2 {
		fmt.Fprintf(&file, "job \"job-%d\" { command = [\"/bin/web\"] }\n", i)
	}
	file.WriteString("job \"web\" { command = [\"/bin/huge\"] }\njob \"bad\" { command = [\"/bin/crash\"] }\n")

	run := startCommand(t, "twine job run -", file.String())
	run.await("default/web: waiting: no machine has")
	editWeb(cluster, apitest.Succeed)

	run.wantExit(exitFailure, "Error: default/bad: the rollout halted: a task keeps failing\n  task 0: ")
	run.wantOnce("2000 jobs: 2000 created", "2000 jobs: 1999 done")
	if reads := apitest.Look(cluster.Backend, func(s *apitest.State) int { return s.Reads }); reads > jobs/10 {
		t.Errorf("following took %d reads", reads)
	}
}

func TestFollowPrintsAsItGoesAndEndsWellAtAnInterrupt(t *testing.T) {
	cluster := startIdleCluster(t, 2)
	startCommand(t, "twine job run - -detach", webFile).wantExit(0, "created")
	write := func(text string) {
		cluster.Update(func(s *apitest.State) {
			s.Logs = append(s.Logs, structs.LogLine{Time: time.Now(), Text: text})
		})
	}

	write("first")
	logs := startCommand(t, "twine job logs web -follow -json", "")
	logs.await(`"text":"first"}` + "\n")

	cluster.Members[0].Kill()
	logs.await("reconnecting")
	write("second")
	logs.await("second")

	logs.interrupt()
	logs.wantExit(0, "")
	logs.wantOnce("first")
}
