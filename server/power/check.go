package power

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// Check says what is amiss with a request's limits, beside those that stay. Faults refuse it unless it is forced, and warnings never do.
func Check(pool *root.State, shards Shards, request *structs.ApplyPowerRequest) (faults, warnings []string) {
	limits, named := map[string]structs.Watts{}, map[string]bool{}
	for domain := range pool.Machines.Grid.Limits.Values() {
		limits[domain.Path] = domain.Limit
	}
	for _, path := range request.Remove {
		delete(limits, path)
	}

	rows := sums(pool, shards)
	for _, domain := range request.Domains {
		limits[domain.Path], named[domain.Path] = domain.Limit, true
		switch row := rows[domain.Path]; {
		case row == nil:
			faults = append(faults, fmt.Sprintf("power domain %s matches none of the %d machines%s", domain.Path, pool.Machines.Len(), hint(pool)))
		case domain.Limit < row.Idle:
			faults = append(faults, fmt.Sprintf("the limit of %s, %s, is below the %s that its machines draw when idle",
				domain.Path, domain.Limit, row.Idle.Rounded()))
		case capping.Calm(domain.Limit) <= row.Idle:
			warnings = append(warnings, fmt.Sprintf(
				"the machines of %s draw %s of its %s when idle, so its tasks will have little, and caps that begin there will not end",
				domain.Path, row.Idle.Rounded(), domain.Limit))
		case domain.Budget() < row.Reserved:
			warnings = append(warnings, fmt.Sprintf(
				"%s has reserved %s, which is more than %s: its tasks go on, and are capped if they draw too much",
				domain.Path, row.Reserved.Rounded(), domain.Budget().Rounded()))
		}
	}

	for path, limit := range limits {
		for _, outer := range around(path) {
			if bound, limited := limits[outer]; limited && limit > bound && (named[path] || named[outer]) {
				faults = append(faults, fmt.Sprintf("the limit of %s, %s, is above the %s of %s, which it lies in", path, limit, bound, outer))
			}
		}
	}
	slices.Sort(faults)
	return faults, warnings
}

func hint(pool *root.State) string {
	for machine := range pool.Machines.All() {
		return fmt.Sprintf(" (%s is in %s)", machine.Name, machine.Facts.Topology)
	}
	return ""
}
