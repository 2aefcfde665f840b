package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func profileCommand() *cli.Command {
	return &cli.Command{
		Name:  "profile",
		Usage: "Give an entitlement's machines their own kernel and hardware settings",
		Description: describe("A machine takes on its entitlement's profile before any task starts there.",
			"twine profile apply tuned.hcl", "twine profile status tuned"),
		Commands: []*cli.Command{
			profileApplyCommand(),
			{
				Name:  "list",
				Usage: "List the profiles",
				Description: describe("MACHINES are those that its entitlements hold, and UPDATED carry the newest version.\n"+
					"WARM are free machines that carry it.", "twine profile list"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: connected(listProfiles),
			},
			{
				Name:        "status",
				Usage:       "Show a profile's rollout, switch times, failures and history",
				ArgsUsage:   "PROFILE",
				Description: describe("It also says which machines cannot take the profile, and why.", "twine profile status tuned"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(showProfile),
			},
			profileRevertCommand(),
			{
				Name:      "delete",
				Usage:     "Remove a profile",
				ArgsUsage: "PROFILE",
				Description: describe("No entitlement may name it. Free machines that carry it get their own settings back.",
					"twine profile delete tuned"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: connected(deleteProfile),
			},
		},
	}
}

func listProfiles(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	profiles, _, err := client.Profiles(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	columns := newTable("NAME", "VERSION", "ROLLOUT", "ENTITLEMENTS", "MACHINES", "UPDATED", "WARM")
	return printList(out, profiles, columns, func(p structs.ProfileSummary) []any {
		var rollout any = p.Rollout.State
		if p.Paused != "" {
			rollout = "paused"
		}
		return []any{p.Name, p.Version, rollout, firstOf(p.Entitlements, shownEntitlements, ","), p.Machines, p.Updated, p.Warm}
	})
}

func showProfile(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	status, _, err := client.ProfileStatus(ctx, name, api.ReadOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(status)
	}

	now := time.Now()
	fields := profileFields(&status, now)
	for _, waits := range profileReasons(ctx, client, &status) {
		fields.add("Underway", waits.text)
	}
	if err := out.printTable(fields); err != nil {
		return err
	}

	for _, version := range status.History {
		out.say("")
		out.say("Version %d, %s ago%s", version.Version, age(version.CreatedAt, now),
			onlyIf(version.CopyOf != 0, fmt.Sprintf(", a revert to version %d", version.CopyOf)))
		printChanges(out, version.Changes)
	}
	return nil
}

func profileFields(status *structs.ProfileStatus, now time.Time) *table {
	fields := &table{}
	fields.add("Profile", status.Name)
	fields.add("Version", status.Version)
	fields.addIf("Sets", strings.Join(status.Spec.Kinds(), ", "))
	fields.addIf("Entitlements", firstOf(status.Entitlements, shownEntitlements, ", "))
	fields.add("Rollout", fmt.Sprint(status.Rollout.State, onlyIf(status.Rollout.Reason != "", ": "+status.Rollout.Reason)))
	fields.addIf("Paused", status.Paused)
	fields.add("Machines", describeProfileMachines(&status.ProfileSummary))
	fields.add("Warm", counted(status.Warm, "free machine"))

	if times := status.SwitchTimes; times.Count > 0 {
		round := func(took structs.Duration) structs.Duration {
			return structs.Duration(took.Std().Round(time.Millisecond))
		}
		fields.add("Switch time", fmt.Sprintf("median %s, p90 %s, longest %s, of the last %d",
			round(times.Median), round(times.P90), round(times.Longest), times.Count))
	}

	fields.add("Can take it", counted(status.Able, "machine"))
	for _, obstacle := range status.Obstacles {
		fields.add("Cannot", counted(obstacle.Machines, "machine")+": "+obstacle.Reason)
	}
	for _, failure := range status.Failures {
		fields.add("Failed", fmt.Sprintf("%s, %s ago, on version %d: %s", failure.Machine,
			age(failure.Time, now), failure.Version, failure.Reason))
	}
	return fields
}

// describeProfileMachines returns a text such as "3 of 8 updated, 1 draining".
func describeProfileMachines(p *structs.ProfileSummary) string {
	return fmt.Sprint(fmt.Sprintf("%d of %d updated", p.Updated, p.Machines),
		onlyIf(p.Switching > 0, fmt.Sprintf(", %d switching", p.Switching)), onlyIf(p.Draining > 0, fmt.Sprintf(", %d draining", p.Draining)))
}

func deleteProfile(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	return reportDeleted(out, "profile", name, client.DeleteProfile(ctx, name, api.WriteOptions{}))
}
