package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Program is a process that the harness started. Its output goes to files, so it never
// waits for a reader, and what it leaves running holds no pipe open.
type Program struct {
	Process

	cluster        *Cluster
	title          string
	stdout, stderr string

	exited chan struct{}
	code   int
}

// launch starts a program in dir, with no terminal and none of the user's own configuration.
func (c *Cluster) launch(title, dir string, env []string, arguments ...string) *Program {
	c.t.Helper()
	return c.launchWith(func(*exec.Cmd) {}, title, dir, env, arguments...)
}

// launchWith lets adjust change the command before it starts.
func (c *Cluster) launchWith(adjust func(*exec.Cmd), title, dir string, env []string, arguments ...string) *Program {
	c.t.Helper()

	stdout, err := os.CreateTemp(c.outputDir(), "stdout-")
	c.check(err)
	defer func() { _ = stdout.Close() }()
	stderr, err := os.CreateTemp(c.outputDir(), "stderr-")
	c.check(err)
	defer func() { _ = stderr.Close() }()

	command := exec.Command(arguments[0], arguments[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, stdout, stderr
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Home, "TMPDIR=" + c.Temp}, env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	adjust(command)
	c.check(command.Start())

	// Until it is waited for, even a process that has exited can be looked up.
	proc, err := procfs.NewProc(command.Process.Pid)
	c.check(err)
	stat, err := proc.Stat()
	c.check(err)

	program := &Program{
		Process: Process{PID: proc.PID, started: stat.Starttime},
		cluster: c, title: title, stdout: stdout.Name(), stderr: stderr.Name(), exited: make(chan struct{}),
	}
	go func() {
		_ = command.Wait() // The exit code says it all.
		program.code = command.ProcessState.ExitCode()
		close(program.exited)
	}()
	return program
}

func (c *Cluster) outputDir() string { return filepath.Join(c.Dir, "output") }

// Stdout returns what the program has written to standard output so far.
func (p *Program) Stdout() string { return p.cluster.ReadFile(p.stdout) }

// Stderr returns what the program has written to standard error so far.
func (p *Program) Stderr() string { return p.cluster.ReadFile(p.stderr) }

// Output returns Stdout and then Stderr.
func (p *Program) Output() string { return p.Stdout() + p.Stderr() }

// String describes the program and all that it has written.
func (p *Program) String() string { return fmt.Sprintf("%s (pid %d):\n%s", p.title, p.PID, p.Output()) }

// Wait returns the exit code, which is -1 if a signal ended the program.
func (p *Program) Wait() int {
	p.cluster.t.Helper()

	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.cluster.t.Fatalf("gave up waiting for the end of %v", p)
	}
	return p.code
}

// Exits waits for the program, and fails unless it exits with the code.
func (p *Program) Exits(code int) *Program {
	p.cluster.t.Helper()

	if got := p.Wait(); got != code {
		p.cluster.t.Fatalf("got exit code %d, want %d, from %v", got, code, p)
	}
	return p
}

// Says waits until the program has written each of the phrases. It fails as soon as the program has ended without.
func (p *Program) Says(phrases ...string) *Program {
	p.cluster.t.Helper()

	for _, phrase := range phrases {
		p.cluster.Await(fmt.Sprintf("%s says %q", p.title, phrase), func() error {
			p.cluster.t.Helper()

			alive := p.Alive()
			if strings.Contains(p.Output(), phrase) {
				return nil
			}
			if !alive {
				p.cluster.t.Fatalf("%q is not in the output of %v", phrase, p)
			}
			return fmt.Errorf("so far, %v", p)
		})
	}
	return p
}

// Decode reads the program's standard output as one JSON document.
func (p *Program) Decode(into any) {
	p.cluster.t.Helper()

	if err := json.Unmarshal([]byte(p.Stdout()), into); err != nil {
		p.cluster.t.Fatalf("%v in the output of %v", err, p)
	}
}

// Kill ends the program with SIGKILL, and waits for that.
func (p *Program) Kill() {
	p.cluster.t.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Stop ends the program with SIGTERM, and fails unless it exits with 0.
func (p *Program) Stop() {
	p.cluster.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Exits(0)
}
