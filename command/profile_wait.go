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

func followProfiles(ctx context.Context, client *api.Client, out *console, changes []structs.ProfileChange, timeout time.Duration) error {
	ctx, cancel := within(ctx, timeout)
	defer cancel()

	var failures []error
	for _, change := range changes {
		switch status, err := followProfile(ctx, client, out, change); {
		case err != nil:
			return err
		case status.Version != change.Version:
			failures = append(failures, fmt.Errorf("profile %s: version %d has overtaken this one", change.Name, status.Version))
		case status.Paused != "":
			failures = append(failures, fmt.Errorf("profile %s is paused: %s", change.Name, status.Paused))
		case status.Rollout.State == structs.RolloutHalted:
			failures = append(failures, fmt.Errorf("profile %s has halted: %s\nMend that and apply it again, or run \"twine profile revert %[1]s\"",
				change.Name, status.Rollout.Reason))
		case change.Drains > 0:
			out.say("profile %s: version %d is on %s", change.Name, status.Version, counted(status.Updated, "machine"))
		}
	}
	return errors.Join(failures...)
}

// followProfile returns the profile's status once the change has come to an end.
func followProfile(
	ctx context.Context, client *api.Client, out *console, change structs.ProfileChange,
) (status structs.ProfileStatus, _ error) {
	err := poll(ctx, out, 0, goesOn("profile status", change.Name), func(ctx context.Context, progress *progress) (_ bool, err error) {
		switch status, _, err = client.ProfileStatus(ctx, change.Name, api.ReadOptions{}); {
		case err != nil, status.Rollout.Revision < change.Revision:
		case status.Rollout.State != structs.RolloutRunning || status.Paused != "" || status.Version != change.Version:
			return true, nil
		case status.Machines > 0:
			progress.show([]string{change.Name + ": " + describeProfileMachines(&status.ProfileSummary)}, profileReasons(ctx, client, &status))
		}
		return false, err
	})
	return status, err
}

// profileReasons says what the first of the machines that are on their way to a profile wait for.
func profileReasons(ctx context.Context, client *api.Client, status *structs.ProfileStatus) (reasons []reason) {
	for _, underway := range status.Underway[:min(len(status.Underway), maxReasons)] {
		text := fmt.Sprintf("%s is %s", underway.Machine, underway.State)
		if underway.State == structs.MachineDraining {
			// If the machine cannot be read, the line only says less.
			machine, _, _ := client.MachineStatus(ctx, underway.Machine, api.ReadOptions{})
			if at := slices.IndexFunc(machine.Tasks, func(task structs.MachineTask) bool { return task.BlockedBy != "" }); at >= 0 {
				text += fmt.Sprintf("; task %s waits: %s", machine.Tasks[at].TaskID, machine.Tasks[at].BlockedBy)
			}
		}
		reasons = append(reasons, reason{kind: underway.Machine + string(underway.State), text: text})
	}

	if len(reasons) == 0 && status.Updated < status.Machines && status.Rollout.State == structs.RolloutRunning && status.Paused == "" {
		reasons = append(reasons, reason{kind: "away", text: "the other machines are out of service, and get their turn when that ends"})
	}
	return reasons
}
