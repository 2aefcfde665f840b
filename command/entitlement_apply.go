package command

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func entitlementApplyCommand() *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "Create or replace the entitlements and machine types of a file",
		ArgsUsage: "FILE",
		Description: describe(
			"They are applied all or none, and those that the file does not name stay as they are. A FILE\n"+
				"of - is standard input. The command returns once the change is committed; machines move later.",
			"twine entitlement apply teams.hcl",
			"twine entitlement apply teams.hcl -var machines=20 -shrink"),
		Flags: append(variableFlags(),
			&cli.BoolFlag{Name: structs.ConfirmOverbook, Usage: "Accept promises that the fleet cannot keep"},
			&cli.BoolFlag{Name: structs.ConfirmShrink, Usage: "Accept that running tasks will be stopped"},
			dryRunFlag(),
			jsonFlag()),
		Action: applyFile,
	}
}

func applyFile(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	parsed, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.Entitlements})
	if err != nil {
		return err
	}

	request := applyRequestOf(parsed)
	request.Overbook, request.Shrink = cmd.Bool(structs.ConfirmOverbook), cmd.Bool(structs.ConfirmShrink)
	request.DryRun = cmd.Bool("dry-run")

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(ctx, cmd, out, func(client *api.Client) error { return applyEntitlements(ctx, client, out, request) })
}

func applyEntitlements(ctx context.Context, client *api.Client, out *console, request structs.ApplyEntitlementsRequest) error {
	response, err := client.ApplyEntitlements(ctx, request, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, offerConfirmation(err))
	}

	reportApplied(out, "machine type", response.MachineTypes, nil)
	reportApplied(out, "entitlement", response.Entitlements, response.Changes)
	out.warnOf(response.Warnings)
	if request.DryRun {
		out.say(dryRunNote)
	}

	return out.printJSONIfAsked(response)
}

// offerConfirmation adds to a refusal the flag that would let the request through, if there is one.
func offerConfirmation(err error) error {
	effects := map[string]string{structs.ConfirmOverbook: "make the promise anyway", structs.ConfirmShrink: "stop those tasks"}
	if refusal := structs.AsError(err); refusal.Code == structs.CodeConflict && effects[refusal.Field] != "" {
		return fmt.Errorf("%w\nNothing was changed; to %s, run \"twine entitlement apply\" with -%s", err, effects[refusal.Field], refusal.Field)
	}
	return err
}
