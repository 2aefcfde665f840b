package command

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func startOnTerminal(t *testing.T, line, stdin string) *backgroundCommand {
	t.Setenv("TERM", "xterm")
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = terminal.Close(), screen.Close() })
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 60}); err != nil {
		t.Fatal(err)
	}

	output := &transcript{}
	go func() { _, _ = io.Copy(output, screen) }()
	return startCommandOn(t, line, stdin, terminal, output)
}

func TestTerminalProgressIsRedrawnWithinItsWidth(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	run := startOnTerminal(t, "twine job run -", webFile)
	run.await("0 of 1 updated")

	editWeb(cluster, func(job *structs.JobStatus) { job.Waiting = "\x1b]0;title\a" + strings.Repeat("x", 100) })
	run.await(`waiting: \x1b]0;title\axxx`)

	editWeb(cluster, apitest.Succeed)
	run.wantExit(0, "\x1b[2A\r\x1b[Jdefault/web: version 1 is running")
	if text := run.output.String(); strings.Contains(text, "\x1b]") || strings.Contains(text, strings.Repeat("x", 40)) {
		t.Error("the reason reached the terminal raw or uncut")
	}
}

func TestTerminalGetsLogsEscaped(t *testing.T) {
	startIdleCluster(t, 1).Update(furnish)
	startCommand(t, "twine job run -", webFile).wantExit(0, "created")

	startOnTerminal(t, "twine job logs web -index 0", "").wantExit(0, "hello\r\n"+`\x1b[31mred\u009b`+"\r\n")
}
