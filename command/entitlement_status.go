package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// shownLosses is for each level, or the regions and datacenters would crowd out the MSBs.
	shownLosses       = 3
	shownEntitlements = 10
)

func entitlementStatusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "Show what an entitlement is promised, holds, uses and waits for",
		ArgsUsage: "ENTITLEMENT",
		Description: describe(fmt.Sprintf(
			"Held machines are within the promise, and loans may be recalled. Used is what tasks reserve,\n"+
				"borrowed the part of that beyond the promise, and waiting what tasks with no machine ask for.\n"+
				"A percentage is of the promise. The last table has the %d regions, datacenters and MSBs each\n"+
				"whose loss would cost most.", shownLosses),
			"twine entitlement status search", "twine entitlement status search -json"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: connected(showEntitlement),
	}
}

func showEntitlement(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	status, _, err := client.EntitlementStatus(ctx, name, api.ReadOptions{})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(status)
	}

	if err := out.printTable(entitlementFields(&status)); err != nil {
		return err
	}
	out.say("")
	if err := out.printTable(capacityTable(&status)); err != nil || len(status.Losses) == 0 {
		return err
	}
	out.say("")
	return printLosses(out, &status)
}

func entitlementFields(status *structs.EntitlementStatus) *table {
	spec := &status.Spec
	fields := &table{}
	fields.add("Entitlement", status.Name)
	fields.addIf("Parent", status.Parent)
	fields.addIf("Children", firstOf(status.Children, shownEntitlements, ", "))
	fields.add("Shard", status.Shard)
	if status.Migration != nil {
		fields.add("Migrating", describeMigration(*status.Migration))
	}
	fields.add("Jobs", status.Jobs)

	switch {
	case len(status.Quotas) == 0:
		fields.add("Quota", "none: it uses idle capacity, and gives that back when an owner needs it")
	case onlyChildrenHaveQuotas(status):
		fields.add("Quota", "none of its own: it is promised the sum of its children's, and may use idle capacity beyond that")
	case len(status.Quotas) == 1:
		quota := &status.Quotas[0].Promised
		fields.add("Quota", quota.Size()+", "+quota.Where())
	}
	fields.addIf("Datacenters", strings.Join(spec.Datacenters, ", "))
	if spec.Buffer == structs.BufferMSB {
		fields.add("Buffer", "for the loss of any one MSB")
	}

	fields.addIf("Profile", spec.Profile)
	fields.addIf("Warm", describeWarm(spec.Warm))
	fields.addIf("Policy", spec.Policy)
	addUnlessDefault(fields, "Max priority", spec.MaxPriority, structs.MaxPriority)
	addUnlessDefault(fields, "Idle timeout", spec.IdleTimeout, structs.DefaultIdleTimeout)
	if spec.SpareMachines > 0 {
		fields.add("Spares", counted(spec.SpareMachines, "machine")+" kept ahead of demand")
	}
	addUnlessDefault(fields, "Recall deadline", spec.RecallDeadline, structs.DefaultRecallDeadline)
	if spec.Reclaim != nil {
		fields.add("Offered", fmt.Sprintf("%s, with a margin of %v or more after each run is observed for %v",
			status.Offered, ifSet(spec.Reclaim.Margin), ifSet(spec.Reclaim.Observe)))
	}

	if status.Incoming > 0 {
		fields.add("Incoming", counted(status.Incoming, "machine")+" being recalled for it")
	}
	if status.Outgoing > 0 {
		fields.add("Outgoing", counted(status.Outgoing, "machine")+" being given back")
	}
	for _, warning := range status.Warnings {
		fields.add("Warning", warning)
	}
	return fields
}

// onlyChildrenHaveQuotas reports whether what the entitlement is promised is no ceiling.
func onlyChildrenHaveQuotas(status *structs.EntitlementStatus) bool {
	return len(status.Spec.Quotas) == 0 && len(status.Children) > 0
}

func printLosses(out *console, status *structs.EntitlementStatus) error {
	var worst []structs.DomainLoss
	seen := map[structs.Level]int{}
	for _, loss := range status.Losses {
		if seen[loss.Level]++; seen[loss.Level] <= shownLosses {
			worst = append(worst, loss)
		}
	}

	if len(worst) == len(status.Losses)-1 {
		worst = status.Losses
	}

	heading := "PROMISE"
	if status.Parent != "" {
		heading = "PARENT-PROMISE"
	}
	columns := newTable("IF-LOST", "LEVEL", "MACHINES", "TASKS", heading)
	err := printList(out, worst, columns, func(loss structs.DomainLoss) []any {
		promise := ""
		switch {
		case loss.Shortfall != "":
			promise = "short: " + loss.Shortfall
		case status.Short:
			promise = "no worse"
		case len(status.Quotas) > 0:
			promise = "kept"
		}
		return []any{loss.Domain, loss.Level, unlessZero(loss.Machines), loss.Tasks, promise}
	}, "MACHINES", heading)

	if hidden := len(status.Losses) - len(worst); hidden > 0 {
		out.say("... and %d more; -json has them all", hidden)
	}
	return err
}

// describeWarm returns a text such as "2 machines, or as many as demand predicts", which is empty for none.
func describeWarm(warm structs.Warm) string {
	switch {
	case warm.Predict && warm.Machines > 0:
		return counted(warm.Machines, "machine") + ", or as many as demand predicts"
	case warm.Predict:
		return "as many machines as demand predicts"
	case warm.Machines > 0:
		return counted(warm.Machines, "machine")
	}
	return ""
}
