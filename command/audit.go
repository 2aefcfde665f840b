package command

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// shownTargets bounds those of one row in a table.
const shownTargets = 3

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:  "audit",
		Usage: "Show who changed or entered what, and who was refused",
		Description: describe("With -since or -json, all entries that are kept are the default.",
			"twine audit", "twine audit -target shop/db -action execInTask", "twine audit -outcome forbidden -since 24h -json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "who", Usage: "Only the token or user with this `NAME`"},
			&cli.StringFlag{Name: "action", Usage: "Only this `ACTION`, such as scaleJob"},
			&cli.StringFlag{Name: "target", Usage: "Only this `TARGET`, such as shop/db, or anything in this entitlement"},
			&cli.StringFlag{Name: "outcome", Usage: "Only this `OUTCOME`: ok, unknown, or an error's code such as forbidden"},
			sinceFlag(),
			&parsedFlag[time.Time]{Name: "until", Usage: "Only before this `TIME`, written as for -since", Config: parsePast},
			tailFlag("Show the newest `N` entries", fmt.Sprint(recentEvents)),
			&cli.BoolFlag{Name: "all", Usage: "Show all that are kept"},
			jsonFlag(),
		},
		Action: filtering(showAudit),
	}
}

func showAudit(ctx context.Context, cmd *cli.Command) error {
	query := structs.AuditQuery{
		Who: cmd.String("who"), Action: cmd.String("action"), Target: cmd.String("target"), Outcome: cmd.String("outcome"),
		Since: flagValue[time.Time](cmd, "since"), Until: flagValue[time.Time](cmd, "until"),
	}

	wanted := recentEvents
	switch {
	case cmd.IsSet("tail") && cmd.Bool("all"):
		return usageErrorf("-tail and -all both say how many to show; give one of them")
	case cmd.IsSet("tail"):
		wanted = cmd.Int("tail")
	case cmd.Bool("all") || cmd.Bool("json") || cmd.IsSet("since"):
		wanted = math.MaxInt
	}

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		entries, err := readAudit(ctx, client, out, query, wanted)
		if err != nil {
			return err
		}
		return printList(out, entries, newTable("TIME", "WHO", "FROM", "ACTION", "TARGET", "OUTCOME", "DETAIL"), auditRow, "DETAIL")
	})
}

// readAudit returns the newest entries, oldest first.
func readAudit(ctx context.Context, client *api.Client, out *console, query structs.AuditQuery, wanted int) ([]structs.AuditEntry, error) {
	entries, warned := []structs.AuditEntry{}, false
	for page := ""; len(entries) < wanted; {
		found, meta, err := client.Audit(ctx, query, api.ReadOptions{Page: page, Limit: min(wanted-len(entries), structs.MaxPageLimit)})
		if err != nil {
			return nil, err
		}
		if len(found.Unreached) > 0 && !warned {
			warned = true
			out.warn("%s did not answer, so the newest entries from there may be missing", listed(found.Unreached))
		}

		if entries, page = append(entries, found.Entries...), meta.NextPage; page == "" {
			break
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

func auditRow(entry structs.AuditEntry) []any {
	targets := firstOf(entry.Targets, shownTargets, ",")
	if entry.Omitted > 0 {
		entry.Detail = fmt.Sprintf("(after %s not recorded) %s", counted(entry.Omitted, "refusal"), entry.Detail)
	}
	return []any{
		timestamp(entry.Time), cmp.Or(entry.User, entry.Token), entry.From, entry.Action, targets, entry.Outcome, entry.Detail,
	}
}
