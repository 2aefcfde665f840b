package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func process(kind, name, script string, fields ...string) string {
	return fmt.Sprintf("%s %q {\ncommand = [\"/bin/sh\", \"-c\", %q]\n%s\n}", kind, name, script, strings.Join(fields, "\n"))
}

// sidecar leaves a file once it listens for its stop signal.
func sidecar(name, signal string, fields ...string) string {
	script := fmt.Sprintf("trap 'echo stop %s; exit' %s; touch $TWINE_TASK_DIR/%[1]s; while :; do sleep 0.1; done", name, signal)
	return process("sidecar", name, script, fields...)
}

func TestATasksProcessesStartAndStopInOrder(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	other, _ := d.registry.Push("other:1", imagetest.Image(t, v1.Config{User: "app", StopSignal: "USR1"}, d.base))

	const main = "cd $TWINE_TASK_DIR; until test -e a -a -e b; do sleep 0.1; done; cat note"
	steps := []string{
		process("init", "one", "echo one; echo $WORD > $TWINE_TASK_DIR/note", `env = { WORD = "main" }`),
		process("init", "two", "echo two"), sidecar("a", "TERM"), once,
	}
	d.RunJobs(job(d.Cluster, "host", main, append(steps, sidecar("b", "TERM"))...) +
		contained("image", d.busybox, main, append(steps, sidecar("b", "USR1", fmt.Sprintf("image = %q", other)))...)).Exits(0)
	for _, name := range []string{"host", "image"} {
		equalLists(t, "the lines of "+name, lines(d.Twine("job", "logs", name).Stdout()), []string{"one", "two", "main", "stop b", "stop a"})
	}

	d.RunJobs(contained("init", d.busybox, "echo main", once, process("init", "bad", "echo why; exit 3"))).
		Exits(1).Says("init step bad: exited with code 3", "why")
	equal(t, "the cause", d.Job("init").Tasks[0].LastExit.Cause, structs.ExitInitFailed)
}

func TestASidecarIsAdoptedAndItsFailureRestartsTheTask(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	c.RunJobs(job(c, "app", idle, quickly, process("sidecar", "done", "true"),
		process("sidecar", "proxy", "until rm $SHARED/fail 2>/dev/null; do sleep 0.1; done; exit 4"))).Exits(0)
	before, agent := c.Job("app").Tasks[0], c.Agents[0]

	agent.KillSupervisor()
	agent.Supervisor()
	c.WriteFile("shared/fail", "")
	after := c.AwaitJob("app", "has restarted", func(status structs.JobStatus) bool {
		return allHealthy(status) && status.Tasks[0].PID != before.PID
	}).Tasks[0]
	if exit := after.LastExit; exit.Cause != structs.ExitSidecarFailed || !strings.HasPrefix(exit.Message, "sidecar proxy") {
		t.Fatalf("the task ended as %+v", exit)
	}
}

func TestAContainersInitStepOutlivesItsSupervisor(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	const step = "echo began; until test -e /in/go; do sleep 0.1; done; echo ended"
	mount := fmt.Sprintf("container {\nmount \"/in\" { source = %q }\n}", d.Shared)
	file := contained("app", d.busybox, "grep -q localhost /etc/hosts && echo main", once, mount, process("init", "slow", step))
	d.RunJobs(file, "-detach").Exits(0)

	agent := d.Agents[0]
	d.Await("the status names the step", func() error {
		status := d.Twine("job", "status", "app").Stdout()
		return harness.Expect(strings.Contains(status, "waits for its init step slow"), "it is %s", status)
	})
	agent.KillSupervisor()
	d.Await("the next supervisor has started", func() error {
		log := d.ReadFile(agent.DataDir + "/agent/supervisor/supervisor.log")
		return harness.Expect(strings.Count(log, "started: pid") == 2, "its log is %s", log)
	})
	d.WriteFile("shared/go", "")

	// An older kernel does not tell the step's exit code.
	status := d.AwaitJob("app", "has ended", func(status structs.JobStatus) bool { return status.Tasks[0].LastExit != nil })
	want := []string{"began", "ended"}
	if exit := status.Tasks[0].LastExit; exit.Cause != structs.ExitLost {
		want = append(want, "main")
	}
	equalLists(t, "the lines", lines(d.Twine("job", "logs", "app").Stdout())[:len(want)], want)
	t.Logf("it ended as %q", status.Tasks[0].LastExit.Message)
}

func TestAHostCommandRunsItsArtifacts(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	files := map[string][]byte{
		"/tool": []byte("#!/bin/sh\ncat site/pages/index; echo more >> site/pages/index\n"),
		"/site": imagetest.Tar(t, imagetest.File("pages/index", "unpacked\n")),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = w.Write(files[request.URL.Path])
	}))
	defer server.Close()

	artifact := func(name, path string, unpack bool) string {
		return fmt.Sprintf("artifact %q {\nurl = \"%s/%s?key=hidden\"\nchecksum = \"sha256:%x\"\nunpack = %t\n}",
			name, server.URL, name, sha256.Sum256(files[path]), unpack)
	}
	wrong := c.RunJobs(job(c, "wrong", "true", once, artifact("tool", "/site", false))).Exits(1).Says("artifact tool", "has the checksum")
	if strings.Contains(wrong.Output(), "hidden") {
		t.Fatalf("the URL is in %v", wrong)
	}

	for _, name := range []string{"first", "cached"} {
		c.RunJobs(job(c, name, "./tool", once, artifact("tool", "/tool", false), artifact("site", "/site", true))).Exits(0)
		equal(t, "the output", c.Twine("job", "logs", name).Stdout(), "unpacked\n")
		server.Close()
	}
}
