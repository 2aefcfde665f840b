package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestATaskUsesTheCLIWithATokenThatEndsWithItsRun(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)

	const script = `twine job scale web 2 -detach && twine job list && twine job status elsewhere/web 2>&1
cat $TWINE_CONFIG >> $SHARED/configs; echo >> $SHARED/configs; exec sleep 3600`
	c.RunJobs(job(c, "web", idle, tasks(1), quickly)).Exits(0)
	c.RunJobs(job(c, "scaler", script, tasks(1), quickly, `api_identity { role = "deployer" }`)).Exits(0)

	configOfRun := func(run int) (config api.Config) {
		c.Await("the run has used its token", func() error {
			return harness.Expect(strings.Count(c.ReadFile(filepath.Join(c.Shared, "configs")), "\n") > run, "not yet")
		})
		must(t, json.Unmarshal([]byte(sharedLines(c, "configs")[run]), &config))
		return config
	}
	identify := func(config api.Config) error {
		client, err := api.NewClient(config, api.Options{})
		must(t, err)
		defer client.Close()

		_, err = client.Identity(t.Context())
		return err
	}

	first := configOfRun(0)
	must(t, identify(first))
	equal(t, "the size of the job that the task scaled", c.Job("web").Count, 2)
	c.Twine("job", "logs", "scaler").Says(`reaches only entitlement default, not "elsewhere"`)

	// The agent restarts the task by itself, with a token that no server has seen.
	c.Servers[0].Kill()
	for _, process := range c.Tasks() {
		if process.Getenv("TWINE_JOB") == "scaler" {
			process.Signal(syscall.SIGKILL)
		}
	}
	c.Servers[0].Start()
	second := configOfRun(1)
	must(t, identify(second))
	c.Await("the first token has ended", func() error {
		err := identify(first)
		return harness.Expect(structs.CodeOf(err) == structs.CodeUnauthenticated, "got %v", err)
	})

	shown := c.Servers[0].Output() + c.Agents[0].Output()
	for _, command := range []string{"job status scaler", "job history scaler", "job logs scaler", "events", "machine status agent1"} {
		shown += c.Twine(append(strings.Fields(command), "-json")...).Output()
	}
	equal(t, "whether a token is shown", strings.Contains(shown, "twine_task_"), false)

	c.Twine("job", "stop", "scaler")
	equal(t, "the refusal of a stopped task's token", structs.CodeOf(identify(second)), structs.CodeUnauthenticated)
}
