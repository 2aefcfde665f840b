package command

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// shownMoves is how many moves the table lists.
const shownMoves = 25

func entitlementRebalanceCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebalance",
		Usage:     "Show which tasks the rebalancer would move or machines it would swap, and for what gain",
		ArgsUsage: "ENTITLEMENT",
		Description: describe(`It changes nothing. The moves are made if the entitlement has rebalance = "act".`,
			"twine entitlement rebalance search"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: connected(showRebalance),
	}
}

func showRebalance(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	plan, _, err := client.RebalancePlan(ctx, cmd.Args().First(), api.ReadOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(plan)
	case plan.MoveCount+len(plan.Swaps) == 0:
		out.say("No move would gain more than it costs.")
		return nil
	}

	steps := counted(plan.MoveCount, "move")
	if len(plan.Swaps) > 0 {
		steps = counted(len(plan.Swaps), "swap")
		err = printList(out, plan.Swaps, newTable("GIVES", "GETS", "FROM", "RESTARTS", "GOAL"), func(swap structs.MachineSwap) []any {
			return []any{swap.Gives, swap.Gets, cmp.Or(swap.Partner, "(the pool)"), swap.Restarts, swap.Goal}
		})
	} else {
		moves := plan.Moves[:min(len(plan.Moves), shownMoves)]
		err = printList(out, moves, newTable("TASK", "FROM", "TO", "GOAL"), func(move structs.TaskMove) []any {
			return []any{move.TaskID, move.From, move.To, move.Goal}
		})
	}
	out.say("")
	out.say("%s in all: %s.", steps, plan.Gain)
	if plan.Cut {
		out.say("The search ended at its bound, so a later plan may find more.")
	}
	if plan.Mode != structs.RebalanceAct {
		out.say(`To have them made, apply %s with rebalance = "act".`, plan.Entitlement)
	}
	return err
}
