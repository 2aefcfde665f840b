package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// fewMachines is how many machines are named in a line.
	fewMachines = 8
	// maxFollowed bounds the unfinished machines that are read in one round. The rest wait for their turn.
	maxFollowed = 32
)

// machineWait follows machines until each is drained, or with removal until it is gone.
type machineWait struct {
	removal bool

	all, open []string
	// down were found down with no task left, and undrained with no drain.
	down, undrained []string
}

func (w *machineWait) run(ctx context.Context, client *api.Client, out *console, names []string, timeout time.Duration) error {
	w.all, w.open = names, slices.Clone(names)
	outlook := goesOn("machine list")
	if len(names) == 1 {
		outlook = goesOn("machine status", names[0])
	}

	err := poll(ctx, out, timeout, outlook, func(ctx context.Context, progress *progress) (bool, error) {
		followed, err := w.read(ctx, client)
		if err == nil && len(w.open) > 0 {
			progress.show(w.describe(followed, time.Now()))
		}
		return len(w.open) == 0, err
	})
	if err != nil {
		return err
	}
	return w.conclude(out)
}

// read takes the machines that have ended off the open ones, and returns the first of the rest.
func (w *machineWait) read(ctx context.Context, client *api.Client) (followed []structs.MachineStatus, _ error) {
	for len(followed) < min(len(w.open), maxFollowed) {
		at := len(followed)
		status, meta, err := client.MachineStatus(ctx, w.open[at], api.ReadOptions{})

		switch {
		case meta.Stale:
			return nil, errNoLeader
		case err != nil && structs.CodeOf(err) != structs.CodeNotFound:
			return nil, err
		case err != nil || w.ended(status):
			w.open = slices.Delete(w.open, at, at+1)
		default:
			followed = append(followed, status)
		}
	}
	return followed, nil
}

func (w *machineWait) ended(status structs.MachineStatus) bool {
	switch {
	case w.removal:
		return !status.Unavailable.Removal() // Another machine has taken the name.
	case status.Drained:
	case !status.Unavailable.Without(structs.SourceMaintenance).Drain():
		w.undrained = append(w.undrained, status.Name)
	case status.State == structs.MachineDown && status.Entitlement == "":
		w.down = append(w.down, status.Name)
	default:
		return false
	}
	return true
}

func (w *machineWait) describe(followed []structs.MachineStatus, now time.Time) (headlines []string, reasons []reason) {
	if len(w.all) > 1 {
		headlines = append(headlines, fmt.Sprintf("%d of %d machines done", len(w.all)-len(w.open), len(w.all)))
	}

	for _, machine := range followed[:min(len(followed), fewMachines)] {
		left := 0
		for _, task := range machine.Tasks {
			if task.BlockedBy == "" {
				continue
			}

			// A job's other tasks mostly wait for the same, so only its first is named.
			kind := fmt.Sprint(machine.Name, task.Entitlement, "/", task.Job, " ", task.State)
			if left++; len(reasons) < maxReasons && !slices.ContainsFunc(reasons, func(r reason) bool { return r.kind == kind }) {
				reasons = append(reasons, reason{kind: kind, text: fmt.Sprintf("%s: task %s waits: %s", machine.Name, task.TaskID, task.BlockedBy)})
			}
		}

		if len(machine.Volumes) > 0 && len(reasons) < maxReasons {
			first := machine.Volumes[0]
			reasons = append(reasons, reason{kind: machine.Name + " volumes", text: fmt.Sprintf(
				`%s: it holds %s, such as %s of %s, and stays until "twine volume delete" has removed them`,
				machine.Name, counted(len(machine.Volumes), "volume"), first.Name, first.TaskID)})
		}

		if left == 0 {
			headlines = append(headlines, machine.Name+": waiting for its release")
		} else {
			until := describeDeadline(machine.Unavailable, now)
			headlines = append(headlines, fmt.Sprintf("%s: %s left; %s", machine.Name, counted(left, "task"), until))
		}
	}
	return headlines, reasons
}

func (w *machineWait) conclude(out *console) error {
	var failures []error
	if len(w.undrained) > 0 {
		failures = append(failures, fmt.Errorf("the drain of %s was ended before it was done", nameMachines(w.undrained)))
	}
	if len(w.down) > 0 {
		failures = append(failures, fmt.Errorf("no task is placed on %s, but no agent answers there, so processes may still run: "+
			`they are stopped when it returns, and "twine machine remove" forgets a machine that will not`, nameMachines(w.down)))
	}

	done := slices.DeleteFunc(slices.Clone(w.all), func(name string) bool {
		return slices.Contains(w.down, name) || slices.Contains(w.undrained, name)
	})
	if w.removal {
		out.say("Removed %s.", nameMachines(done))
	} else if len(done) > 0 {
		out.say(`Drained %s. "twine machine undrain" ends the cordon.`, nameMachines(done))
	}
	return errors.Join(failures...)
}

func describeDeadline(unavailable structs.Unavailabilities, now time.Time) string {
	deadline := unavailable.Deadline()
	switch at := timestamp(deadline); {
	case deadline.IsZero():
		return "there is no deadline"
	case deadline.After(now):
		return "the deadline is " + at
	default:
		return "the deadline passed at " + at
	}
}

// nameMachines returns "machine a", or "3 machines (a, b, c)".
func nameMachines(names []string) string {
	if len(names) == 1 {
		return "machine " + names[0]
	}
	return fmt.Sprintf("%d machines (%s)", len(names), firstOf(names, fewMachines, ", "))
}
