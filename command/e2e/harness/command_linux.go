package harness

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// Command starts twine with the arguments, as a user at a terminal would, and does not wait for it.
func (c *Cluster) Command(arguments ...string) *Program {
	c.t.Helper()
	return c.commandWith(func(*exec.Cmd) {}, arguments)
}

// Piped is a Command that reads the input.
func (c *Cluster) Piped(input io.Reader, arguments ...string) *Program {
	c.t.Helper()
	return c.commandWith(func(command *exec.Cmd) { command.Stdin = input }, arguments)
}

// UnderNohup is a Command that starts with SIGHUP ignored.
func (c *Cluster) UnderNohup(arguments ...string) *Program {
	c.t.Helper()
	nohup, err := exec.LookPath("nohup")
	c.check(err)
	return c.commandWith(func(command *exec.Cmd) { command.Path, command.Args = nohup, append([]string{nohup}, command.Args...) }, arguments)
}

func (c *Cluster) commandWith(adjust func(*exec.Cmd), arguments []string) *Program {
	c.t.Helper()

	var env []string
	if c.Config != "" {
		env = append(env, "TWINE_CONFIG="+c.Config)
	}

	line := append([]string{c.binary}, arguments...)
	if c.network != nil {
		line = c.network.hub.enter(line...)
	}

	program := c.launchWith(adjust, "twine "+strings.Join(arguments, " "), c.Dir, env, line...)
	if slices.Index(arguments, "agent") == 0 {
		c.logs = append(c.logs, program)
	}
	return program
}

// Twine runs a command, and fails unless it succeeds.
func (c *Cluster) Twine(arguments ...string) *Program {
	c.t.Helper()
	return c.Command(arguments...).Exits(0)
}

// RunJobs starts "twine job run" on a file with the text, and does not wait for it.
func (c *Cluster) RunJobs(text string, flags ...string) *Program {
	c.t.Helper()

	c.jobFiles++
	path := c.WriteFile(fmt.Sprintf("jobs-%d.hcl", c.jobFiles), text)
	return c.Command(append([]string{"job", "run", path}, flags...)...)
}
