package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// checkNowhere searches every file of the cluster: data dirs, snapshots, logs, and all that commands have printed.
func checkNowhere(t *testing.T, c *harness.Cluster, secret string) {
	t.Helper()
	forms := []string{secret, hex.EncodeToString([]byte(secret))}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte(secret[shift:]))
		forms = append(forms, encoded[:len(encoded)-2])
	}

	searched := 0
	_ = filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // Files come and go meanwhile.
		}
		content, _ := os.ReadFile(path)
		for _, form := range forms {
			if searched++; bytes.Contains(content, []byte(form)) {
				t.Errorf("%s has the secret, as %s", path, form)
			}
		}
		return nil
	})
	if searched == 0 {
		t.Fatal("no file was searched")
	}
}

func TestASecretIsOnlyWhereItsTaskReadsIt(t *testing.T) {
	t.Parallel()
	const first, second = "first-s3cret-value", "second-s3cret-value"
	c := harness.Start(t, 3, 2)

	const script = `echo "it is $KEY"; printf %s "$KEY" >&2; test "$KEY" = "$(cat key)" && test "key=$KEY" = "$(cat conf/app)" && ` + idle
	file := job(c, "app", script, quickly, `secret_env = { KEY = "key" }`, `secret_files = { key = "key" }`,
		`template "conf/app" { text = "key={{secret \"key\"}}" }`, `task_control { command = ["/bin/sh", "-c", "echo $KEY"] }`)
	c.RunJobs(file).Exits(1).Says("there is no secret key", "twine secret put default/key")
	c.Piped(strings.NewReader("\xef\xbb\xbf"+first+"\r\n"), "secret", "put", "key").Exits(0).Says("version 2 is running")
	putSecret(c, "key", first).Exits(0).Says("unchanged, version 1")
	c.Command("secret", "put", "key", first).Exits(2).Says("standard input")

	task := c.Job("app").Tasks[0]
	process, agent := processOf(t, c, task), c.Member(task.Machine)
	equal(t, "the variable", process.Getenv("KEY"), first)
	target, err := filepath.EvalSymlinks(filepath.Join(process.Getenv("TWINE_TASK_DIR"), "key"))
	must(t, err)
	equal(t, "whether the file is in memory", strings.HasPrefix(target, "/run/") || strings.HasPrefix(target, "/dev/shm/"), true)
	for _, other := range c.Agents {
		_, err := os.Stat(filepath.Join(other.DataDir, "agent", "memory"))
		equal(t, "whether "+other.Name+" has a secret", err == nil, other == agent)
	}

	// With no server, a new agent and a new supervisor start the task again.
	for _, server := range c.Servers {
		server.Kill()
	}
	agent.Kill()
	agent.KillSupervisor()
	agent.Start().Says("the agent has started")
	must(t, os.Remove(target))
	process.Signal(9)
	c.Await("the task runs again", func() error {
		now := agent.Tasks()
		return harness.Expect(len(now) == 1 && now[0] != process && now[0].Getenv("KEY") == first, "it has %v", now)
	})

	// The founder made the key, and the others have it too.
	c.Servers[1].Start()
	c.Servers[2].Start()
	c.AwaitJob("app", "is healthy", allHealthy)
	putSecret(c, "key", second).Exits(0)
	equal(t, "the variable", processOf(t, c, c.Job("app").Tasks[0]).Getenv("KEY"), second)

	c.RunJobs(job(c, "fails", "echo $KEY; exit 3", once, `secret_env = { KEY = "key" }`)).Exits(1).Says("[secret]")
	c.RunJobs(job(c, "unrendered", idle, once, `template "f" { text = "{{env (secret \"key\")}}" }`)).Exits(1).Says("the cause is left out")
	c.RunJobs(job(c, "everywhere", idle, `type = "system"`, `scope = "fleet"`, `secret_env = { KEY = "key" }`, quickly)).Exits(0)
	putSecret(c, "key", first).Exits(0).Says("default/everywhere: version 2 is running")
	checkRefused(t, c.Command("secret", "delete", "key"), "is needed by")

	c.Twine("job", "logs", "app").Says("it is [secret]")
	for _, command := range []string{
		"secret list", "job list", "job status app", "job status fails", "job history app", "job plan jobs-1.hcl", "events",
		"machine status " + agent.Name, "entitlement status default",
	} {
		c.Twine(append(strings.Fields(command), "-json")...)
	}

	// A migration copies the entitlement through another log, and a server that stops leaves snapshots.
	c.Servers[0].Start()
	c.AwaitWhole()
	c.Twine("shard", "create", "second")
	c.Twine("entitlement", "migrate", "default", "-shard", "second")
	c.Servers[0].Stop()
	checkNowhere(t, c, first)
	checkNowhere(t, c, second)

	for _, name := range []string{"app", "fails", "unrendered", "everywhere"} {
		c.Twine("job", "delete", name)
	}
	c.Twine("secret", "delete", "key")
	c.Await("the agents have forgotten it", func() error {
		links, _ := filepath.Glob(filepath.Join(c.Dir, "agent*", "data", "agent", "*", "memory"))
		own, _ := filepath.Glob(filepath.Join(c.Dir, "agent*", "data", "agent", "memory"))
		return harness.Expect(len(links)+len(own) == 0, "there are %v %v", links, own)
	})
}

func TestATemplateIsValidatedSignalledAndRolled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	c.RunJobs(job(c, "api", idle, tasks(1), `port "http" {}`, `stop_delay = "0s"`, quickly)).Exits(0)

	const count = `text = "{{$n := len (service \"api\")}}{{if eq $n 4}}{{env \"NONE\"}}{{end}}{{$n}}\n"`
	const reloads = `trap 'cat count >> $SHARED/seen' HUP; cat count >> $SHARED/seen; while :; do sleep 0.1; done`
	c.RunJobs(job(c, "proxy", reloads, tasks(1), quickly, `template "count" {`, count, `signal = "SIGHUP"`,
		`validate = ["/bin/sh", "-c", "! grep 3 count"]`, "}")).Exits(0)
	awaitSeen := func(want string) {
		c.Await("the proxy has read "+want, func() error {
			seen := strings.Join(sharedLines(c, "seen"), " ")
			return harness.Expect(seen == want, "it has read %s", seen)
		})
	}
	awaitProblem := func(want string) {
		c.AwaitJob("proxy", "tells of its template", func(proxy structs.JobStatus) bool { return strings.Contains(proxy.TemplateProblem, want) })
	}

	c.Twine("job", "scale", "api", "2")
	awaitSeen("1 2")
	c.Twine("job", "scale", "api", "3")
	awaitProblem("its validate command exited with code 1: 3")
	c.Twine("job", "status", "proxy").Says("keeps its last good file")

	// A task that crashes meanwhile gets the last good file too.
	processOf(t, c, c.Job("proxy").Tasks[0]).Signal(9)
	awaitSeen("1 2 2")
	c.Twine("job", "scale", "api", "4")
	awaitProblem(`no variable "NONE"`)
	c.Twine("job", "scale", "api", "5")
	awaitSeen("1 2 2 5")
	c.AwaitJob("proxy", "has no problem", func(proxy structs.JobStatus) bool { return proxy.TemplateProblem == "" })

	c.RunJobs(job(c, "rolled", "cat count >> $SHARED/rolled; "+idle, tasks(2), quickly, `template "count" {`, count, "}",
		`task_control { command = ["/bin/sh", "-c", "test -e $SHARED/go"] }`)).Exits(0)
	c.Twine("job", "scale", "api", "6")
	c.AwaitJob("rolled", "waits at the gate", func(rolled structs.JobStatus) bool {
		return rolled.Tasks[1].Operation != nil && rolled.Tasks[1].Operation.Cause == structs.CauseRestart && allHealthy(rolled)
	})
	c.WriteFile(filepath.Join(c.Shared, "go"), "")
	c.Await("both tasks have rolled", func() error {
		seen := strings.Join(sharedLines(c, "rolled"), " ")
		return harness.Expect(seen == "5 5 6 6", "they have read %s", seen)
	})

	checkRefused(t, c.RunJobs(job(c, "api", idle, `template "x" { text = "{{service \"rolled\"}}" }`)), "would roll for ever")
}
