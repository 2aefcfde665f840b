package view

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// leastGain is the fewest machines and tasks by which a migration must relieve a shard to be worth suggesting.
const leastGain = 1000

// Shards lists the shards with their load, but for who leads and votes. Entitlements has the state of each.
func Shards(pool *root.State, entitlements []*shard.Entitlement) []structs.Shard {
	var shards []structs.Shard
	for record := range pool.Shards() {
		shards = append(shards, structs.Shard{
			Name: record.Name, Servers: []string{}, Entitlements: []string{},
			Replicas: record.Replicas, Region: record.Region, Ready: record.Founder == "",
		})
	}
	named := func(name string) *structs.Shard {
		return &shards[slices.IndexFunc(shards, func(listed structs.Shard) bool { return listed.Name == name })]
	}

	for record := range pool.Entitlements() {
		listed := named(record.Shard)
		listed.Entitlements, listed.Machines = append(listed.Entitlements, record.Name), listed.Machines+pool.Machines.CountOf(record.Name)
	}

	families := map[string]int{}
	for _, entitlement := range entitlements {
		if record := pool.Entitlement(entitlement.Name); record != nil {
			listed, tasks := named(record.Shard), 0
			for job := range entitlement.Jobs() {
				tasks += job.Tally.Placed
			}
			listed.Jobs, listed.Tasks = listed.Jobs+entitlement.JobCount(), listed.Tasks+tasks
			families[entitlement.Owner.Name] += tasks + pool.Machines.CountOf(record.Name)
		}
	}

	suggestMigration(pool, shards, families)
	return shards
}

// suggestMigration finds the one that lowers the highest load the most. Families has the load of each owner with its children.
func suggestMigration(pool *root.State, shards []structs.Shard, families map[string]int) {
	load := func(listed structs.Shard) int { return listed.Machines + listed.Tasks }
	if len(shards) < 2 {
		return
	}
	name := slices.MaxFunc(shards, func(a, b structs.Shard) int { return cmp.Compare(load(a), load(b)) }).Name
	busiest := &shards[slices.IndexFunc(shards, func(listed structs.Shard) bool { return listed.Name == name })]

	best := max(leastGain, load(*busiest)/10) - 1
	for _, entitlement := range busiest.Entitlements {
		record, weight := pool.Entitlement(entitlement), families[entitlement]
		for _, other := range shards {
			gain := load(*busiest) - max(load(*busiest)-weight, load(other)+weight)
			if gain > best && pool.Shard(other.Name).Takes(&record.Spec) && record.Migration == nil {
				best, busiest.Suggested = gain, &structs.SuggestedMigration{Entitlement: entitlement, To: other.Name}
			}
		}
	}
}
