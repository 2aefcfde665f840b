package web

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// markup would set a variable, and add an image, if it were ever taken as HTML.
const markup = `<img src=x onerror=window.hacked=1><b>bold</b>`

func (b *browser) showsMarkupAsText(selector string) {
	b.t.Helper()
	b.sees(selector, markup)
	if b.count("main img, dialog img") > 0 || evaluate[bool](b, `"hacked" in window`) {
		b.t.Errorf("the text in %s has become markup", selector)
	}
}

// guardedJob logs markup, and its controller refuses every stop with markup while the file "hold" exists.
func guardedJob(c *harness.Cluster) string {
	return `
variable "greeting" { default = "first" }

job "web" {
  count   = 2
  command = ["/bin/sh", "-c", "echo '` + markup + `'; while sleep 0.5; do echo says $GREETING; done"]
  env     = { GREETING = var.greeting }

  resources { memory = "64MiB" }
  update { min_healthy = "0s" }
  task_control {
    command = ["/bin/sh", "-c", "test ! -e ` + c.Shared + `/hold || { echo '` + markup + `'; exit 1; }"]
  }
}`
}

func TestAJobIsRunWatchedEnteredHeldAndDrainedFromThePages(t *testing.T) {
	c := harness.Start(t, 1, 0)
	b := newBrowser(t, c)
	b.signIn("")
	b.sees("main", "No machine has joined")

	c.AddAgent("-label", "note="+markup)
	c.AddAgent("-label", "note="+markup)
	b.press("main", "Run one from the editor")

	b.fill("[name=source]", `job "web" { cuont = 2 }`)
	b.press("main", "Plan")
	b.sees(".notice", "job.hcl:1:", `did you mean "count"`)
	b.awaitError("400")

	b.fill("[name=source]", guardedJob(c))
	b.press("main", "Plan")
	b.sees(".plan", "default/web", "new")
	b.press("main", "Run")
	b.sees("main", "complete", "2 healthy")

	b.press(".tabs", "Logs")
	b.sees(".log", "says first")
	b.showsMarkupAsText(".log")

	b.press(".tabs", "Usage")
	b.sees("main", "By task", "Reserved")

	b.press(".tabs", "Terminal")
	b.press("main", "Connect")
	b.sees("main", "In task 0")
	b.paste("echo $GREETING-$((6*7)); exit 3")
	b.keys(kb.Enter)
	b.terminalShows("first-42")
	b.sees("main", "ended with code 3")

	b.fill("[name=command]", `/bin/sh -c 'echo "in $GREETING quotes"'`)
	b.press("main", "Connect")
	b.terminalShows("in first quotes")

	// The editor has the job's spec, and the controller holds the rollout of its change.
	c.WriteFile(c.Shared+"/hold", "")
	b.press(".heading", "Edit")
	b.awaitSource("first")
	b.fill("[name=source]", strings.Replace(b.source(), "first", "second", 1))
	b.press("main", "Plan")
	b.sees(".changes", "env.GREETING", "first", "second")
	b.confirm("main", "Run", "replaces 2 tasks")
	b.sees("main", "rolling", "0 of 2 tasks", "A stop waits")

	b.press(".side", "TaskControl")
	b.sees(".operation", "default/web/0", "update", "held by the job's command", "deadline in")
	b.showsMarkupAsText(".operation")
	b.confirm(".operation", "Force", "overrules")
	c.AwaitJob("web", "one task to be updated", func(job structs.JobStatus) bool { return job.Updated == 1 })

	b.open("jobs/default/web")
	b.sees("main", "1 of 2 tasks")
	must(0, os.Remove(c.Shared+"/hold"))(t)
	b.sees("main", "complete", "2 healthy")

	host := c.Job("web").Tasks[0].Machine
	b.press("table", host)
	b.showsMarkupAsText(".facts")
	b.press(".heading", "Drain")
	b.fill("[name=reason]", markup)
	b.press("dialog", "Drain")
	b.sees(".heading", "drained")
	b.showsMarkupAsText(".notice")
	c.AwaitJob("web", "its tasks to have left", func(job structs.JobStatus) bool {
		return job.Healthy == 2 && job.Tasks[0].Machine != host && job.Tasks[1].Machine != host
	})

	b.press(".side", "Audit")
	b.sees("table", "drainMachines", "forceJob", "execInTask", "usePageLink")
}

func (b *browser) source() string {
	return evaluate[string](b, `document.querySelector("[name=source]")?.value ?? ""`)
}

func (b *browser) awaitSource(phrase string) {
	b.t.Helper()
	b.cluster.Await("the spec", func() error {
		return harness.Expect(strings.Contains(b.source(), phrase), "the editor has %q", b.source())
	})
}

func canaryJob(word string) string {
	return `job "web" {
  count   = 2
  command = ["/bin/sh", "-c", "echo ` + word + `; exec sleep 3600"]
  resources { memory = "64MiB" }
  update {
    min_healthy = "0s"
    canary      = 1
  }
}`
}

// startWithJob returns a cluster of one machine that runs the job "web", and a browser that is not signed in.
func startWithJob(t *testing.T) (*harness.Cluster, *browser) {
	c := harness.Start(t, 1, 1)
	c.RunJobs(canaryJob("one")).Exits(0)
	return c, newBrowser(t, c)
}

func TestAJobIsScaledRestartedPromotedRevertedAndStopped(t *testing.T) {
	c, b := startWithJob(t)
	b.signIn("jobs/default/web")

	b.press(".heading", "Scale")
	b.sees("dialog", "It has 2 tasks")
	b.keys("3")
	b.press("dialog", "Scale")
	b.sees("main", "3 healthy", "complete")

	// A question that is called off does nothing.
	before := c.Job("web")
	b.press(".heading", "Stop")
	b.sees("dialog", "All its tasks stop")
	b.keys(kb.Escape)
	b.awaitCount("dialog", 0)

	b.press("table", "1")
	b.confirm(".inset", "Restart", "task 1 of web")
	after := c.AwaitJob("web", "task 1 to restart", func(job structs.JobStatus) bool {
		return job.Healthy == 3 && job.Tasks[1].Run != before.Tasks[1].Run && job.Rollout.State == structs.RolloutComplete
	})
	if after.Tasks[0].Run != before.Tasks[0].Run {
		t.Errorf("task 0 has been restarted too")
	}

	c.RunJobs(canaryJob("two"), "-detach").Exits(0)
	b.confirm(".heading", "Promote", "Promote version")
	c.AwaitJob("web", "the rollout to end", func(job structs.JobStatus) bool { return job.Rollout.State == structs.RolloutComplete })

	b.press(".tabs", "Versions")
	b.sees(".changes", "echo one", "echo two")
	b.confirm("main", "Revert", "Revert web to version")
	c.AwaitJob("web", "the old command", func(job structs.JobStatus) bool { return strings.Contains(job.Spec.Command[2], "one") })

	b.confirm(".heading", "Suspend", "Suspend web?")
	b.sees(".heading", "suspended")
	b.confirm(".heading", "Resume", "Resume web?")
	b.sees(".heading", "running")

	b.confirm(".heading", "Stop", "Stop web?")
	b.sees(".heading", "stopped")

	b.confirm(".heading", "Start", "Start web?")
	b.sees(".heading", "running")
}
