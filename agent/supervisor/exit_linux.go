package supervisor

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// maxMessageLength bounds an Exit's message, which may quote a long command.
const maxMessageLength = 500

// describeExit says why a run ended. A stop outranks all but a lease, since it came first.
func describeExit(spec *structs.TaskSpec, progress progress) structs.Exit {
	stop, main := progress.Stop, progress.MainExit

	var exit structs.Exit
	if main != nil && main.Status != nil {
		exit.Code = new(main.Status.Code)
	}

	switch {
	case main != nil && main.LeaseOver:
		exit.Cause, exit.Message = structs.ExitLeaseLost, fmt.Sprintf("was killed, since its lease of %s ran out", spec.Lease)
	case stop != nil:
		exit.Cause, exit.Message = stop.Cause, cmp.Or(stop.Message, describeStop(spec, main))
	case main.OutOfMemory:
		exit.Cause, exit.Message = structs.ExitOutOfMemory, "ran out of memory"
		if spec.Resources.Memory > 0 {
			exit.Message += fmt.Sprintf(" (limit %s)", spec.Resources.Memory)
		}
	case main.Status == nil:
		exit.Cause, exit.Message = structs.ExitLost, "ended with an exit code that was lost with its supervisor"
	default:
		exit.Cause, exit.Message = structs.ExitByItself, main.Status.String()
	}
	return exit
}

func describeStop(spec *structs.TaskSpec, main *mainExit) string {
	signal := stopSignal(spec)

	switch {
	case main == nil:
		return "stopped before it started"
	case main.Forced:
		return fmt.Sprintf("killed, since it had not stopped %s after %s",
			structs.Duration(stopTimeout(spec)), unix.SignalName(signal))
	case main.Status == nil || main.Status.Code == 0 || main.Status.Signal == signal:
		return "stopped"
	case spec.Image != "" && !main.OutOfMemory && (main.Status.Signal == unix.SIGKILL || main.Status.Code == 128+int(signal)):
		return "stopped" // A container's first process cannot die of the signal itself.
	}
	return "stopped; " + main.Status.String()
}

// shorten cuts the middle, since the cause of an error is at its end.
func shorten(message string) string {
	if len(message) > maxMessageLength {
		message = message[:maxMessageLength/2] + "..." + message[len(message)-maxMessageLength/2:]
	}
	return strings.ToValidUTF8(message, "")
}
