package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func upgradeCommand() *cli.Command {
	return &cli.Command{
		Name:  "upgrade",
		Usage: "Follow an upgrade, and make it final",
		Description: describe("Replace the binary and restart it on each server in turn, and then on the agents.\nNo task is restarted.",
			"twine operator upgrade status"),
		Commands: []*cli.Command{{
			Name:  "status",
			Usage: "Show what each member runs, and what to do next",
			Description: describe("With -wait it returns once every server is up to date, so that the next may be stopped.",
				"twine operator upgrade status -wait -timeout 2m"),
			Flags:  []cli.Flag{&cli.BoolFlag{Name: "wait", Usage: "Wait until every server is up to date"}, timeoutFlag(), jsonFlag()},
			Before: timeoutNeedsWait,
			Action: interruptible(connected(showUpgrade)),
		}, {
			Name:  "finalize",
			Usage: "Raise the feature level to the highest that every server supports",
			Description: describe("Until then you can go back to the older version. Afterwards it cannot be a server.",
				"twine operator upgrade finalize"),
			Flags:  []cli.Flag{jsonFlag()},
			Action: connected(finalizeUpgrade),
		}},
	}
}

func showUpgrade(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	status, err := client.UpgradeStatus(ctx)
	if cmd.Bool("wait") && (isOutage(err) || err == nil && !status.Steady) {
		const outlook = "Not every server is up to date."
		err = poll(ctx, out, cmd.Duration("timeout"), outlook, func(ctx context.Context, progress *progress) (bool, error) {
			latest, err := client.UpgradeStatus(ctx)
			if err == nil {
				status = latest
				progress.show(awaitedServers(status), nil)
			}
			return status.Steady, err
		})
	}

	// A wait that has ended early still shows which server it was for.
	if len(status.Servers) > 0 {
		err = cmp.Or(err, printUpgrade(out, status))
	}
	return err
}

// awaitedServers has a line for each that is not up to date.
func awaitedServers(status structs.UpgradeStatus) (lines []string) {
	for _, server := range status.Servers {
		if server.Problem != "" {
			lines = append(lines, "Waiting for "+server.Name+".")
		}
	}
	return lines
}

func printUpgrade(out *console, status structs.UpgradeStatus) error {
	if out.json {
		return out.printJSON(status)
	}

	err := printList(out, status.Servers, newTable("SERVER", "VERSION", "SUPPORTS", "STATE"), func(s structs.ServerRelease) []any {
		return []any{s.Name, s.Version, fmt.Sprint("level ", s.SupportedLevel), cmp.Or(s.Problem, "up to date")}
	})
	if out.say(""); err == nil && len(status.Agents) > 0 {
		err = printList(out, status.Agents, newTable("AGENT-VERSION", "MACHINES", "SUCH-AS"), func(a structs.AgentRelease) []any {
			return []any{a.Version, a.Machines, strings.Join(a.Examples, ", ")}
		})
		out.say("")
	}
	out.say("The feature level is %d. %s", status.FeatureLevel, nextUpgradeStep(status))
	return err
}

func nextUpgradeStep(status structs.UpgradeStatus) string {
	version := status.Servers[0].Version
	switch {
	case !status.Steady:
		return "Stop no other server until all are up to date."
	case slices.ContainsFunc(status.Servers, func(s structs.ServerRelease) bool { return s.Version != version }):
		return "The servers' versions differ: the next server may be restarted."
	case slices.ContainsFunc(status.Agents, func(a structs.AgentRelease) bool { return a.Version != version }):
		return "Some agents do not run the servers' version: restart them with it."
	case status.SupportedLevel > status.FeatureLevel:
		return fmt.Sprintf(`Once you are sure that you will not go back, "twine operator upgrade finalize" raises it to %d.`,
			status.SupportedLevel)
	}
	return "Every member runs " + version + "."
}

func finalizeUpgrade(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	status, err := client.UpgradeStatus(ctx)
	if err != nil {
		return err
	}

	// Asking for the highest has the answer name a server that was left out.
	level := status.FeatureLevel
	for _, server := range status.Servers {
		level = max(level, server.SupportedLevel)
	}
	if status.SupportedLevel > status.FeatureLevel {
		level = status.SupportedLevel
	}

	response, err := client.FinalizeUpgrade(ctx, structs.FinalizeUpgradeRequest{FeatureLevel: level}, api.WriteOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(response)
	case response.From == response.To:
		out.say("The feature level is %d already, and no server supports a higher one.", response.To)
	default:
		out.say("Raised the feature level from %d to %d. Older versions can no longer be servers.", response.From, response.To)
	}
	return nil
}
