package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/api"
)

// A failure prints so many lines of the logs of the last so many starts.
const shownLines, shownStarts = 40, 20

// T is what the harness needs of a test. *testing.T has it.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Cluster is a directory, and the members and commands that run in it. Its methods fail
// the test rather than return errors, so they are for the test's own goroutine.
type Cluster struct {
	// Dir is where commands run. Home and Temp are their HOME and TMPDIR.
	Dir, Home, Temp string
	// Shared is a directory that every task may write to, whatever its user.
	Shared string
	// Config is the admin.json that commands are given. With "", they have to find a cluster by themselves.
	Config string

	Servers, Agents []*Member

	t        T
	binary   string
	network  *network
	client   *api.Client
	jobFiles int
	// logs are all the starts of all the members.
	logs []*Program
	// orphanedCgroups are those of killed supervisors, to which no process may be left to lead.
	orphanedCgroups []string
}

// New returns a cluster with no members. It is removed when the test ends.
func New(t T) *Cluster {
	t.Helper()

	c := &Cluster{t: t}
	var err error
	c.binary, err = binary()
	c.check(err)
	c.Dir, err = makeOpenDir(workDir, "")
	c.check(err)
	t.Cleanup(c.close)

	c.Home, c.Temp = filepath.Join(c.Dir, "home"), filepath.Join(c.Dir, "tmp")
	c.Shared = filepath.Join(c.Dir, "shared")
	for _, dir := range []string{c.Home, c.Temp, c.Shared, c.outputDir()} {
		c.check(os.Mkdir(dir, 0o700))
	}
	c.check(errors.Join(os.Chmod(c.Temp, 0o711), os.Chmod(c.Shared, 0o777)))
	return c
}

// Start returns a cluster whose members have all joined.
func Start(t T, servers, agents int) *Cluster {
	t.Helper()

	c := New(t)
	c.Grow(servers, agents)
	return c
}

// Grow adds members, and waits until the cluster is whole.
func (c *Cluster) Grow(servers, agents int) {
	c.t.Helper()

	for range servers {
		c.AddServer()
	}
	for range agents {
		c.AddAgent()
	}
	c.AwaitWhole()
}

// AddServer starts one more server. The first founds the cluster, and is waited for.
func (c *Cluster) AddServer(flags ...string) *Member {
	c.t.Helper()
	return c.Add(c.NewServer(fmt.Sprintf("server%d", len(c.Servers)+1), flags...))
}

// AddAgent starts one more agent.
func (c *Cluster) AddAgent(flags ...string) *Member {
	c.t.Helper()
	return c.Add(c.NewAgent(fmt.Sprintf("agent%d", len(c.Agents)+1), flags...))
}

// Add starts a member, and counts it among the cluster's Servers or Agents.
func (c *Cluster) Add(member *Member) *Member {
	c.t.Helper()

	member.Start()
	if !member.server {
		c.Agents = append(c.Agents, member)
		return member
	}

	if c.Servers = append(c.Servers, member); len(c.Servers) == 1 {
		c.copyCredentials(member)
	}
	return member
}

// copyCredentials does what an operator does, so the copy of admin.json knows only of the founder.
func (c *Cluster) copyCredentials(founder *Member) {
	c.t.Helper()

	for _, name := range []string{"server.token", "agent.token", "admin.json"} {
		path := filepath.Join(founder.DataDir, name)
		c.Await("the founder has written "+name, func() error {
			if !founder.Alive() {
				c.t.Fatalf("the founder has exited")
			}
			_, err := os.Stat(path)
			return err
		})
		c.WriteFile(name, c.ReadFile(path))
	}
	c.Config = filepath.Join(c.Dir, "admin.json")
}

// Member returns the server or agent with the name.
func (c *Cluster) Member(name string) *Member {
	c.t.Helper()

	for _, member := range slices.Concat(c.Servers, c.Agents) {
		if member.Name == name {
			return member
		}
	}
	c.t.Fatalf("no member is named %q", name)
	return nil
}

// WriteFile writes a file by a path that is absolute or starts from Dir, and returns the absolute one.
func (c *Cluster) WriteFile(path, text string) string {
	c.t.Helper()

	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	c.check(os.MkdirAll(filepath.Dir(path), 0o755))
	c.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// ReadFile returns the text of a file, or "" if there is none yet.
func (c *Cluster) ReadFile(path string) string {
	c.t.Helper()

	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		c.check(err)
	}
	return string(text)
}

// Processes returns all that run in the cluster's directory: members, commands, supervisors and tasks.
func (c *Cluster) Processes() []Process { return pick(processesIn(c.Dir), everyone) }

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}

func (c *Cluster) close() {
	c.checkLogs()
	if c.t.Failed() {
		c.printLogs()
	}

	// A supervisor's cgroups are named after its directory's inode, so they go before another can get that.
	err := errors.Join(killEverything(c.Dir), removeCgroups(c.orphanedCgroups), removeEverything(c.Dir))
	if err != nil {
		c.t.Errorf("cleaning up: %v", err)
	}
}

var forbiddenInLogs = regexp.MustCompile(`(?m)^goroutine \d+|WARNING: DATA RACE|twine_(server|agent|api|task)_[\w.-]{16}`)

// checkLogs holds every member of every test to three rules: it does not panic, it logs no token, and the
// race detector, if that is built in, finds nothing.
func (c *Cluster) checkLogs() {
	for _, program := range c.logs {
		if found := forbiddenInLogs.FindString(program.Output()); found != "" {
			c.t.Errorf("%q is in the log of %v", found, program)
		}
	}
	for _, agent := range c.Agents {
		if log := agent.SupervisorLog(); forbiddenInLogs.MatchString(log) {
			c.t.Errorf("%q is in the log of %s's supervisor:\n%s", forbiddenInLogs.FindString(log), agent.Name, log)
		}
	}
}

func (c *Cluster) showLog(title, text string) {
	lines := slices.Collect(strings.Lines(text))
	c.t.Logf("the end of the log of %s:\n%s", title, strings.Join(lines[max(0, len(lines)-shownLines):], ""))
}

func (c *Cluster) printLogs() {
	for _, program := range c.logs[max(0, len(c.logs)-shownStarts):] {
		c.showLog(fmt.Sprintf("%s (pid %d)", program.title, program.PID), program.Output())
	}
	for _, agent := range c.Agents {
		c.showLog(agent.Name+"'s supervisor", agent.SupervisorLog())
	}
}
