package command

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func listEntitlements(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	entitlements, err := client.AllEntitlements(ctx)
	if err != nil {
		return err
	}

	// A parent has no Parent, and so sorts before its children.
	slices.SortStableFunc(entitlements, func(a, b structs.EntitlementSummary) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Parent, a.Name), cmp.Or(b.Parent, b.Name)), cmp.Compare(a.Parent, b.Parent))
	})

	sharded := slices.ContainsFunc(entitlements, func(e structs.EntitlementSummary) bool { return e.Shard != entitlements[0].Shard })

	columns := newTable(
		"NAME", "PARENT", "JOBS", "PROMISED", "HELD", "LOANS", "TASKS", "BORROWED", "WAITING", "CPU", "MEMORY", "GPU", "REGIONS", "SHARD")
	return printList(out, entitlements, columns, func(e structs.EntitlementSummary) []any {
		var held, loans any = e.Held.Machines, e.Loans.Machines
		if e.Parent != "" {
			held, loans = "", ""
		}
		if !sharded {
			e.Shard = ""
		}
		return []any{
			e.Name, e.Parent, e.Jobs, sumOfQuotas(e.Promised), held, loans,
			e.Used.Tasks, e.Borrowed.Tasks, e.Waiting.Tasks, e.Used.CPU, e.Used.Memory, unlessZero(e.Used.GPU), regionsOf(e.Promised), e.Shard,
		}
	}, "PARENT", "GPU", "REGIONS", "SHARD")
}

// regionsOf returns a text such as "east,west", which is empty for quotas that are for anywhere.
func regionsOf(quotas []structs.Quota) string {
	var regions []string
	for _, quota := range quotas {
		regions = append(regions, quota.Region)
	}
	slices.Sort(regions)
	return strings.Join(slices.Compact(regions), ",")
}

// sumOfQuotas returns a text with no spaces, such as "machines=200,gpu=8".
func sumOfQuotas(quotas []structs.Quota) string {
	var sum structs.Quota
	for _, quota := range quotas {
		addBound(&sum.Machines, quota.Machines)
		addBound(&sum.RRU, quota.RRU)
		addBound(&sum.CPU, quota.CPU)
		addBound(&sum.Memory, quota.Memory)
		addBound(&sum.GPU, quota.GPU)
		addBound(&sum.Power, quota.Power)
	}
	return strings.NewReplacer(", ", ",", " ", "=").Replace(sum.Size())
}

func addBound[T ~int | ~int64](sum **T, bound *T) {
	if bound != nil {
		*sum = new(*cmp.Or(*sum, new(T)) + *bound)
	}
}
