package harness

import (
	"io"
	"os"
	"os/exec"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a Command on a terminal of its own. Its Stdout is all that the screen has got.
type Terminal struct {
	*Program

	master *os.File
}

// OnTerminal starts twine on a terminal of that size.
func (c *Cluster) OnTerminal(rows, columns uint16, arguments ...string) *Terminal {
	c.t.Helper()

	master, terminal, err := pty.Open()
	c.check(err)
	defer func() { _ = terminal.Close() }()
	c.t.Cleanup(func() { _ = master.Close() })
	c.check(pty.Setsize(master, &pty.Winsize{Rows: rows, Cols: columns}))

	program := c.commandWith(func(command *exec.Cmd) {
		command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
		command.Env = append(command.Env, "TERM=vt220")
		command.SysProcAttr.Setctty = true
	}, arguments)

	screen, err := os.OpenFile(program.stdout, os.O_WRONLY, 0)
	c.check(err)

	// It counts as having exited only once the screen is whole.
	shown := &Program{Process: program.Process, cluster: c, title: program.title, stdout: program.stdout, stderr: program.stderr}
	shown.exited = make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, master)
		_ = screen.Close()
		<-program.exited
		shown.code = program.code
		close(shown.exited)
	}()
	return &Terminal{Program: shown, master: master}
}

// Type presses keys.
func (t *Terminal) Type(keys string) *Terminal {
	_, err := t.master.WriteString(keys)
	t.cluster.check(err)
	return t
}

// Resize changes the window's size.
func (t *Terminal) Resize(rows, columns uint16) {
	t.cluster.check(pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns}))
}

// Raw reports whether keys go to the program one by one.
func (t *Terminal) Raw() bool {
	settings, err := unix.IoctlGetTermios(int(t.master.Fd()), unix.TCGETS)
	t.cluster.check(err)
	return settings.Lflag&unix.ICANON == 0
}
