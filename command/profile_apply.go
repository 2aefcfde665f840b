package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func profileChangeFlags() []cli.Flag {
	dryRun := &cli.BoolFlag{Name: "dry-run", Usage: "Show what would change and how many machines that drains, and change nothing"}
	return append([]cli.Flag{dryRun}, waitFlags()...)
}

func profileApplyCommand() *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "Create or change the profiles of a file",
		ArgsUsage: "FILE",
		Description: describe(
			"It says how many machines will be drained and rebooted, and waits while the change rolls over\n"+
				"them. A profile that has halted or is paused goes on, and its failed machines are tried again.",
			"twine profile apply tuned.hcl", "twine profile apply tuned.hcl -var kernel=6.12 -dry-run"),
		Flags:  append(variableFlags(), profileChangeFlags()...),
		Before: checkWaitFlags,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			out := newConsole(cmd)
			parsed, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.Profiles})
			if err != nil {
				return err
			}
			return withClient(out, func(client *api.Client) error {
				return changeProfiles(ctx, cmd, client, out, applying(client, parsed.Profiles))
			})
		},
	}
}

func profileRevertCommand() *cli.Command {
	return &cli.Command{
		Name:      "revert",
		Usage:     "Go back to an earlier version of a profile",
		ArgsUsage: "NAME",
		Description: describe("It makes a new version with the old settings. Machines that still have those are left alone.",
			"twine profile revert tuned", "twine profile revert tuned -version 3"),
		Flags:  append([]cli.Flag{versionFlag("Go back to version `N`", "the last one before the change")}, profileChangeFlags()...),
		Before: checkWaitFlags,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			return onNamed("profile", func(ctx context.Context, client *api.Client, out *console, name string) error {
				return changeProfiles(ctx, cmd, client, out, func(ctx context.Context, dryRun bool) ([]structs.ProfileChange, error) {
					request := structs.RevertProfileRequest{Version: cmd.Int("version"), DryRun: dryRun}
					change, err := client.RevertProfile(ctx, name, request, api.WriteOptions{})
					return []structs.ProfileChange{change}, err
				})
			})(ctx, cmd)
		},
	}
}

// profileWrite sends a change to profiles, or only asks what it would do.
type profileWrite func(ctx context.Context, dryRun bool) ([]structs.ProfileChange, error)

func applying(client *api.Client, profiles []structs.Profile) profileWrite {
	return func(ctx context.Context, dryRun bool) ([]structs.ProfileChange, error) {
		response, err := client.ApplyProfiles(ctx, structs.ApplyProfilesRequest{Profiles: profiles, DryRun: dryRun}, api.WriteOptions{})
		return response.Profiles, err
	}
}

// changeProfiles shows what a change does before it makes it, and then follows its rollouts.
func changeProfiles(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, send profileWrite) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()

	changes, err := send(ctx, true)
	if err != nil {
		return err
	}
	reportProfileChanges(out, changes)

	if cmd.Bool("dry-run") {
		out.say("This was a dry run: nothing was changed.")
	} else if changes, err = send(ctx, false); err != nil {
		return explainWrite(ctx, err)
	}

	if !cmd.Bool("dry-run") && !cmd.Bool("detach") {
		err = followProfiles(ctx, client, out, changes, cmd.Duration("timeout"))
	}
	if out.json {
		return errors.Join(out.printJSON(changes), err)
	}
	return err
}

func reportProfileChanges(out *console, changes []structs.ProfileChange) {
	for _, change := range changes {
		out.say("profile %s: %s, version %d", change.Name, change.Outcome, change.Version)
		printChanges(out, change.Changes)
		if change.Drains > 0 {
			out.say("  %s will be drained, and %d rebooted", counted(change.Drains, "machine"), change.Reboots)
		}
		for _, warning := range change.Warnings {
			out.warn("profile %s: %s", change.Name, warning)
		}
	}
}

func followProfiles(ctx context.Context, client *api.Client, out *console, changes []structs.ProfileChange, timeout time.Duration) error {
	ctx, cancel := within(ctx, timeout)
	defer cancel()

	var failures []error
	for _, change := range changes {
		progress := newProgress(out, false)
		status, err := followProfile(ctx, client, change, progress)
		progress.finish(err != nil)

		switch {
		case err != nil && ctx.Err() != nil:
			return endedEarlyf(`Stopped waiting for profile %s. The change goes on: "twine profile status %[1]s" shows it.`, change.Name)
		case err != nil:
			return fmt.Errorf("the change is committed, but cannot be followed: %w", err)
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
	ctx context.Context, client *api.Client, change structs.ProfileChange, progress *progress,
) (structs.ProfileStatus, error) {
	for options := (api.ReadOptions{Wait: refreshInterval}); ; {
		status, meta, err := client.ProfileStatus(ctx, change.Name, options)
		options.Cursor = meta.Cursor

		switch {
		case structs.CodeOf(err) == structs.CodeUnavailable && ctx.Err() == nil:
		case err != nil:
			return status, err
		case status.Rollout.Revision < change.Revision:
		case status.Rollout.State != structs.RolloutRunning || status.Paused != "" || status.Version != change.Version:
			return status, nil
		case status.Machines > 0:
			progress.show([]string{change.Name + ": " + describeProfileMachines(&status.ProfileSummary)}, profileReasons(ctx, client, &status))
		}

		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(refreshInterval / 10):
		}
	}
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
