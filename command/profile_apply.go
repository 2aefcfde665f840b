package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func profileChangeFlags() []cli.Flag {
	return append([]cli.Flag{dryRunFlag()}, waitFlags()...)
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
		Flags: append(variableFlags(), profileChangeFlags()...),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			out := newConsole(cmd)
			parsed, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.Profiles})
			if err != nil {
				return err
			}
			return withClient(ctx, cmd, out, func(client *api.Client) error {
				return changeProfiles(ctx, cmd, client, out, applying(client, parsed.Profiles))
			})
		},
	}
}

func profileRevertCommand() *cli.Command {
	return &cli.Command{
		Name:      "revert",
		Usage:     "Go back to an earlier version of a profile",
		ArgsUsage: "PROFILE",
		Description: describe("It makes a new version with the old settings. Machines that still have those are left alone.",
			"twine profile revert tuned", "twine profile revert tuned -version 3"),
		Flags:  append([]cli.Flag{versionFlag("Go back to version `N`", "the last one before the change")}, profileChangeFlags()...),
		Action: connected(revertProfile),
	}
}

func revertProfile(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	return changeProfiles(ctx, cmd, client, out, func(ctx context.Context, dryRun bool) ([]structs.ProfileChange, error) {
		request := structs.RevertProfileRequest{Version: cmd.Int("version"), DryRun: dryRun}
		change, err := client.RevertProfile(ctx, cmd.Args().First(), request, api.WriteOptions{})
		return []structs.ProfileChange{change}, err
	})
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
		out.say(dryRunNote)
	} else if changes, err = send(ctx, false); err != nil {
		return explainWrite(ctx, err)
	}

	if err := out.printJSONIfAsked(changes); err != nil || cmd.Bool("dry-run") || cmd.Bool("detach") {
		return err
	}
	return followProfiles(ctx, client, out, changes, cmd.Duration("timeout"))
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
