package health

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// drainCode is the exit code by which a script asks for a drain. Nagios plugins use it for "critical".
	drainCode = 2
	// minScriptTimeout is the least time that a script gets. With a longer interval it gets that.
	minScriptTimeout = 10 * time.Second
	// keptOutput is how much of the end of a script's output is kept.
	keptOutput = 4096
)

func (m *Monitor) checkScript(ctx context.Context) (_ structs.Fault, known bool) {
	return runScript(ctx, m.config.Script, max(minScriptTimeout, m.config.Interval.Std())), true
}

func runScript(ctx context.Context, path string, timeout time.Duration) structs.Fault {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	output, script := &tail{}, exec.CommandContext(ctx, path)
	script.Stdout, script.Stderr, script.WaitDelay = output, output, time.Second
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }

	fault := structs.Fault{Check: "script"}
	switch err := script.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
	case ctx.Err() != nil:
		fault.Reason = fmt.Sprintf("its health script took longer than %s", timeout)
	case script.ProcessState == nil:
		fault.Reason = fmt.Sprintf("its health script cannot be run: %v", err)
	default:
		fault.Reason, fault.Drain = fmt.Sprintf("its health script ends with %v", err), script.ProcessState.ExitCode() == drainCode
		if line := output.lastLine(); line != "" {
			fault.Reason += ": " + line
		}
	}
	return fault
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-keptOutput):]
	return len(data), nil
}

func (t *tail) lastLine() string {
	text := bytes.TrimSpace(t.kept)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}
