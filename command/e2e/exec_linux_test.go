package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// onHostAndInContainer runs a test on each kind of task. Its web makes a job of that kind, named web, from a script.
func onHostAndInContainer(t *testing.T, test func(t *testing.T, c *harness.Cluster, web func(script string, fields ...string))) {
	t.Run("host", func(t *testing.T) {
		t.Parallel()
		c := harness.Start(t, 1, 1)
		test(t, c, func(script string, fields ...string) {
			c.RunJobs(job(c, "web", script, append(fields, quickly)...)).Exits(0)
		})
	})
	t.Run("container", func(t *testing.T) {
		t.Parallel()
		d := startDock(t, 1)
		test(t, d.Cluster, func(script string, fields ...string) {
			d.RunJobs(contained("web", d.busybox, script, append(fields, quickly, `user = "1000"`)...)).Exits(0)
		})
	})
}

func inWeb(script string, flags ...string) []string {
	return append(append([]string{"job", "exec", "web"}, flags...), "--", "sh", "-c", script)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func endless(t *testing.T) *os.File {
	zeros, err := os.Open("/dev/zero")
	must(t, err)
	t.Cleanup(func() { _ = zeros.Close() })
	return zeros
}

// awaitProcesses waits until the only task has so many.
func awaitProcesses(c *harness.Cluster, count int) {
	c.Await(fmt.Sprint("the task has ", count, " processes"), func() error {
		var usage structs.JobUsage
		c.Twine("job", "top", "web", "-json").Decode(&usage)
		return harness.Expect(usage.Tasks[0].Used.Processes == count, "it has %d", usage.Tasks[0].Used.Processes)
	})
}

func TestExecPassesInputOutputAndTheExitCode(t *testing.T) {
	t.Parallel()
	onHostAndInContainer(t, func(t *testing.T, c *harness.Cluster, web func(string, ...string)) {
		web("id -u > $TWINE_TASK_DIR/user; "+idle, tasks(2), `sidecar "helper" {
			command = ["sleep", "3600"]
			env = { ROLE = "side" }
		}`)

		const script = `test "$(id -u)" = "$(cat $TWINE_TASK_DIR/user)" && echo task $TWINE_TASK_INDEX$ROLE; echo oops > /dev/stderr; exit 7`
		second := c.Command(inWeb(script, "-index", "1")...).Exits(7)
		equal(t, "the output", second.Stdout(), "task 1\n")
		equal(t, "standard error", second.Stderr(), "oops\n")
		equal(t, "the sidecar's output", c.Command(inWeb(script, "-sidecar", "helper")...).Exits(7).Stdout(), "task 0side\n")
		equal(t, "the words", c.Twine("job", "exec", "web", "--", "printf", "<%s>", "", " a ", "$HOME", "--", "-index").Stdout(),
			"<>< a ><$HOME><--><-index>")
		c.Command(inWeb("kill -TERM $$")...).Exits(143)

		data := noise(5 << 20)
		equal(t, "whether bytes come back whole", c.Piped(bytes.NewReader(data), inWeb("cat")...).Exits(0).Stdout() == string(data), true)
		equal(t, "the output beside input that nobody reads", len(c.Piped(endless(t), inWeb("head -c 3000000")...).Exits(0).Stdout()), 3000000)
		c.Piped(strings.NewReader("exit $((6 * 7))\n"), "job", "exec", "web").Exits(42)

		checkRefused(t, c.Command("job", "exec", "web", "--", "no-such-program"), "could not start: no-such-program")
		checkRefused(t, c.Command(inWeb("true", "-index", "2")...), "no task with index 2")
		checkRefused(t, c.Command(inWeb("true", "-sidecar", "../main")...), `no sidecar "../main"; it has helper`)
		c.Servers[0].Says("a session begins", "token=admin", "default/web[1]", "TWINE_TASK_INDEX", "exit_code=7")
		entered := c.Twine("events", "-type", "task.entered").Says(`default/web[1] on agent1 was entered by token "admin", to run "sh"`)
		equal(t, "whether an event has arguments", strings.Contains(entered.Stdout(), "TWINE_TASK_INDEX"), false)

		c.Twine("job", "stop", "web")
		checkRefused(t, c.Command(inWeb("true")...), "no task of default/web is running")
	})
}

func TestExecGivesATerminalThatFollowsTheWindow(t *testing.T) {
	t.Parallel()
	onHostAndInContainer(t, func(t *testing.T, c *harness.Cluster, web func(string, ...string)) {
		web(idle)
		c.OnTerminal(31, 101, inWeb(`echo $(stty size) $TERM > $(tty)`)...).Exits(0).Says("31 101 vt220")
		c.OnTerminal(31, 101, inWeb("tty", "-tty=false")...).Exits(1).Says("not a tty")
		c.Piped(strings.NewReader("typed\n"), inWeb("cat > /dev/null; tty", "-tty")...).Exits(0).Says("/dev/pts/")

		shell := c.OnTerminal(31, 101, "job", "exec", "web")
		c.Await("the terminal is raw", func() error { return harness.Expect(shell.Raw(), "%v", shell) })
		shell.Type(`sh -c 'trap "stty size" WINCH; echo loop$((1+1)); while :; do sleep 0.1; done'`+"\r").Says("In task 0", "loop2")
		shell.Resize(40, 120)
		shell.Says("40 120")

		// Ctrl-C is for the loop, and not for the CLI.
		shell.Type("\x03").Says("^C")
		shell.Type("exit 5\r").Exits(5)
		equal(t, "whether the terminal is left raw", shell.Raw(), false)
		awaitProcesses(c, 1)
	})
}

func TestACommandEndsWithItsSession(t *testing.T) {
	t.Parallel()
	onHostAndInContainer(t, func(t *testing.T, c *harness.Cluster, web func(string, ...string)) {
		web(idle)
		agent, pid := c.Agents[0], c.Job("web").Tasks[0].PID

		// It reads none of its input, which fills every buffer on the way, and it ignores the hang-up.
		start := func() *harness.Program {
			return c.Piped(endless(t), inWeb(`trap "" HUP; sleep 3600 & echo started; wait`)...).Says("started")
		}

		c.Twine(inWeb("sleep 3600 & true")...)
		awaitProcesses(c, 1)

		stubborn := start()
		awaitProcesses(c, 3)
		stubborn.Kill()
		awaitProcesses(c, 1)

		stubborn = start()
		stubborn.Signal(syscall.SIGINT)
		stubborn.Exits(130)
		awaitProcesses(c, 1)

		stubborn = start()
		agent.Kill()
		checkRefused(t, stubborn, "the connection to machine agent1 broke")
		agent.Start()
		awaitProcesses(c, 1)
		equal(t, "the task's pid", c.Job("web").Tasks[0].PID, pid)

		stubborn = start()
		agent.KillSupervisor()
		equal(t, "whether the command fails with its supervisor", stubborn.Wait() != 0, true)
		agent.Supervisor()
		awaitProcesses(c, 1)

		stubborn = start()
		c.Twine("job", "restart", "web")
		// On the host the stop signal may reach the command first.
		equal(t, "whether the command fails with its task", stubborn.Wait() != 0, true)
	})
}

func TestOnlyAnOperatorOfItsEntitlementEntersATaskAndOnlyWhileItsTokenLasts(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "run a task as another user")
	c := harness.Start(t, 1, 1)

	holder := func(role string) string {
		return job(c, role, "cp $TWINE_CONFIG $SHARED/"+role+"; "+idle, quickly, fmt.Sprintf("api_identity { role = %q }", role))
	}
	const port = `port "http" {}`
	c.RunJobs(holder("deployer") + holder("operator") + job(c, "web", idle, quickly, port) +
		job(c, "rooted", idle, quickly, port, `user = "root"`)).Exits(0)
	c.Twine("job", "exec", "rooted", "--", "true")
	admin := c.Config

	c.Config = filepath.Join(c.Shared, "deployer")
	checkRefused(t, c.Command(inWeb("true")...), "needs the role operator")
	checkRefused(t, c.Command("job", "forward", "web"), "needs the role operator")
	c.Twine("job", "top", "web")

	c.Config = filepath.Join(c.Shared, "operator")
	for _, verb := range []string{"exec", "forward", "top"} {
		checkRefused(t, c.Command("job", verb, "elsewhere/web"), "reaches only entitlement default")
	}
	for _, verb := range []string{"exec", "forward"} {
		checkRefused(t, c.Command("job", verb, "rooted"), "may not enter default/rooted[0]")
	}
	session := c.Command(inWeb("echo started; sleep 3600")...).Says("started")

	c.Config = admin
	c.Twine("job", "stop", "operator")
	checkRefused(t, session, "token")
	awaitProcesses(c, 1)
}

func TestExecWorksThroughEveryServer(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	c.RunJobs(job(c, "web", idle, quickly)).Exits(0)
	for _, server := range c.Servers {
		c.Dial(server)
		c.Twine(inWeb("true")...)
	}

	// A command is not sent again to another server.
	last := c.Servers[2]
	session := c.Command(inWeb("echo once >> $SHARED/starts; echo started; sleep 3600")...).Says("started")
	last.Kill()
	checkRefused(t, session, "the session broke")

	c.Dial(last, c.Servers[0])
	equal(t, "the starts", c.Twine(inWeb("cat $SHARED/starts")...).Stdout(), "once\n")
	awaitProcesses(c, 1)

	// It is needed most when the servers have no quorum.
	c.Servers[1].Kill()
	c.Twine(inWeb("echo inside")...).Says("inside")
}
