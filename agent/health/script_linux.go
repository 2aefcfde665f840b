package health

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/twine/twine/agent/program"
	"github.com/twine/twine/structs"
)

const (
	// drainCode is the exit code by which a script asks for a drain. Nagios plugins use it for "critical".
	drainCode = 2
	// minScriptTimeout is the least time that a script gets. With a longer interval it gets that.
	minScriptTimeout = 10 * time.Second
)

func (m *Monitor) checkScript(ctx context.Context) (_ structs.Fault, known bool) {
	return runScript(ctx, m.config.Script, max(minScriptTimeout, m.config.Interval.Std())), true
}

func runScript(ctx context.Context, path string, timeout time.Duration) structs.Fault {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var output program.Tail
	err := program.Run(ctx, &output, &output, path)

	fault := structs.Fault{Check: "script"}
	switch exit, ran := errors.AsType[*exec.ExitError](err); {
	case err == nil:
	case ctx.Err() != nil:
		fault.Reason = fmt.Sprintf("its health script took longer than %s", timeout)
	case !ran:
		fault.Reason = fmt.Sprintf("its health script cannot be run: %v", err)
	default:
		fault.Reason, fault.Drain = fmt.Sprintf("its health script ends with %v", err), exit.ExitCode() == drainCode
		if line := output.LastLine(); line != "" {
			fault.Reason += ": " + line
		}
	}
	return fault
}
