package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestExitCodes(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)

	equal(t, "the standard error of a success", c.RunJobs(job(c, "web", idle, quickly)).Exits(0).Stderr(), "")

	c.RunJobs(job(c, "web", idle, "cuont = 2")).Exits(1).Says(".hcl:4", "cuont", `"count"`)
	checkRefused(t, c.Command("job", "scale", "wbe", "2"), "wbe")

	for _, wrong := range []string{"job scale web", "job scale web two", "job list -jsno", "jbo"} {
		equal(t, "the standard output of "+wrong, c.Command(strings.Fields(wrong)...).Exits(2).Stdout(), "")
	}

	// Both ways to end a wait leave the change to go on.
	large := job(c, "large", idle, `resources { memory = "2GiB" }`, quickly)
	waiting := c.RunJobs(large).Says("too little memory")
	waiting.Signal(syscall.SIGINT)
	waiting.Exits(3)
	c.RunJobs(large, "-timeout", "1s").Exits(3).Says("The change goes on")

	roomy := c.AddAgent("-memory", "4GiB")
	equal(t, "the large task's machine", c.AwaitJob("large", "runs", allHealthy).Tasks[0].Machine, roomy.Name)
}

// includes reports whether got has all of want: it may only have more keys in its objects.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if field, present := object[key]; !present || !includes(field, value) {
				return false
			}
		}
		return true
	case []any:
		array, isArray := got.([]any)
		return isArray && slices.EqualFunc(array, want, includes)
	}
	return reflect.DeepEqual(got, want)
}

// The JSON is spelled out, so that a renamed field fails here though the Go types follow it.
func TestJSONShapes(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	check := func(text string, command ...string) {
		t.Helper()

		var got, want any
		must(t, json.Unmarshal([]byte(text), &want))
		program := c.Twine(append(command, "-json")...)
		if program.Decode(&got); !includes(got, want) {
			t.Fatalf("want at least %s from %v", text, program)
		}
	}
	check(`[]`, "job", "list")
	check(`[]`, "machine", "list")

	agent := c.AddAgent("-topology", "eu/dc1/msb1/row1/rack7")
	c.RunJobs(job(c, "web", idle, `port "http" {}`, quickly) + job(c, "sum", "true", `type = "batch"`)).Exits(0)
	port := processOf(t, c, c.Job("web").Tasks[0]).Getenv("TWINE_PORT_HTTP")

	check(fmt.Sprintf(`{"name": "web", "entitlement": "default", "state": "running", "version": 1, "count": 1,
		"tasks": [{"index": 0, "state": "running", "healthy": true, "exit_code": null, "version": 1,
		 "machine": "agent1", "address": %q, "ports": {"http": %s}}]}`, agent.Address, port), "job", "status", "web")
	check(`{"state": "succeeded", "tasks": [{"state": "succeeded", "healthy": false, "exit_code": 0, "ports": {}}]}`,
		"job", "status", "default/sum")
	check(`[{"name": "sum", "entitlement": "default", "count": 1, "placed": 0, "running": 0},
		{"name": "web", "entitlement": "default", "count": 1, "placed": 1, "running": 1}]`, "job", "list")
	check(`[{"name": "agent1", "state": "ready", "entitlement": "default", "profile": "",
		"topology": "eu/dc1/msb1/row1/rack7"}]`, "machine", "list")
	check(`{"name": "agent1", "tasks": [{"job": "web", "index": 0}]}`, "machine", "status", "agent1")
	check(fmt.Sprintf(`[{"name": "server1", "address": %q, "voter": true, "leader": true}]`, c.Servers[0].Address),
		"server", "list")
	check(`[{"leader": "server1", "entitlements": ["default"]}]`, "shard", "list")
}

func TestEvents(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	follower := c.Command("events", "-follow", "-all", "-json").Says("machine.joined")

	c.RunJobs(job(c, "web", idle, quickly)).Exits(0)
	c.Servers[0].Kill() // The follower knew of no other when it began.
	c.Twine("job", "stop", "web")

	var ofJob []structs.Event
	var types []string
	c.Twine("events", "-job", "web", "-json").Decode(&ofJob)
	for _, event := range ofJob {
		types = append(types, event.Type)
	}
	equalLists(t, "the job's events", types, []string{
		"job.created", "task.placed", "task.started", "rollout.completed",
		"job.stopped", "task.stopping", "task.stopped", "rollout.completed",
	})

	var rest []structs.Event
	c.Twine("events", "-job", "web", "-after", ofJob[3].Cursor, "-json").Decode(&rest)
	equalLists(t, "the events after a cursor", storiesOf(rest), storiesOf(ofJob[4:]))
	c.Twine("events", "-type", "task").Says("default/web[0]", "task.started")

	kept := storiesOf(c.Events(structs.EventQuery{}))
	c.Await("the follower has each event once", func() error {
		var followed []structs.Event
		for _, line := range lines(follower.Stdout()) {
			var event structs.Event
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				return err
			}
			followed = append(followed, event)
		}
		return harness.Expect(slices.Equal(storiesOf(followed), kept), "want %q from %v", kept, follower)
	})
}

// storiesOf leaves out the order, since events of different groups have none.
func storiesOf(events []structs.Event) []string {
	var stories []string
	for _, event := range events {
		stories = append(stories, event.Type+": "+event.Message)
	}
	slices.Sort(stories)
	return stories
}

func TestCommandsWorkWithTheFounderAway(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	founder := c.Servers[0]

	// This copy of admin.json was made when the founder was alone.
	c.Config = ""
	c.Twine("login", "admin.json")
	var late string
	c.Await("the founder's own copy names the others", func() error {
		late = c.ReadFile(filepath.Join(founder.DataDir, "admin.json"))
		return harness.Expect(strings.Contains(late, c.Servers[1].Address), "it lacks %s", c.Servers[1].Address)
	})

	founder.Kill()
	c.RunJobs(job(c, "web", idle, quickly)).Exits(0)
	equal(t, "the number of tasks' processes", len(c.Tasks()), 1)

	// A later copy is enough for a user who has never reached the cluster.
	c.Config, c.Home = c.WriteFile("late.json", late), c.Temp
	c.Twine("job", "list").Says("web")
}
