package simtest

import (
	"bytes"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
)

var (
	markArrivedRunning = newMark("an entitlement migrates while its tasks run")
	markArrivedLeased  = newMark("an entitlement migrates with a leased task")
	markArrivedMidStop = newMark("an entitlement migrates while a task is stopping")
	markWriteFrozen    = newMark("a write finds its entitlement frozen")
)

// watchShards checks that an entitlement is only ever at work in the shard that root names, so never in two, and that some shard has it.
func watchShards(v invariant) {
	v.on.committed.add(func(committed *entry) {
		for record := range v.ledger.pool.Entitlements() {
			for _, g := range v.shards {
				e := v.ledger.shards[g].Entitlement(record.Name)
				if e != nil && e.ID == record.ID && (g.name != record.Shard || e.Epoch != record.Epoch) {
					v.fail("%s has %s at epoch %d, and root says that it is in %s at epoch %d", g.name, e.Name, e.Epoch, record.Shard, record.Epoch)
				}
			}

			home := v.ledger.shards[v.shardNamed(record.Shard)]
			if v.ledger.state.withID(record.Name, record.ID) != nil && home.Holding(record.Name) == nil {
				v.fail("root says that %s is in %s, which lacks it", record.Name, record.Shard)
			}
		}

		if request := v.users.sent[committed.origin.Key]; request != nil && committed.group != v.root {
			state := v.ledger.shards[committed.group]
			v.markIf(state.Entitlement(request.entitlement) == nil && state.Holding(request.entitlement) != nil, markWriteFrozen)
		}
	})
}

// watchArrivals checks that an entitlement thaws with the jobs and tasks that it was frozen with. That no write is lost, and that no
// process is stopped or started again, follows from the other invariants, which see one history of it across the shards.
func watchArrivals(v invariant) {
	v.on.changed.add(func(c *change) {
		if _, thawed := c.entry.command.(*shard.EndTransit); !thawed {
			return
		}
		if !slices.EqualFunc(storedJobs(c.before), storedJobs(c.after), bytes.Equal) || c.before.LastID != c.after.LastID {
			v.fail("%s thaws in %s with other jobs or tasks than it was frozen with", c.after.Name, c.entry.group.name)
		}

		for held := range holders(c.after) {
			migrated := c.after.Epoch > c.before.Epoch
			v.markIf(migrated && isHealthy(held.record), markArrivedRunning)
			v.markIf(migrated && held.spec().Lease > 0, markArrivedLeased)
			v.markIf(migrated && toldToStop(held.record), markArrivedMidStop)
		}
	})
}

func storedJobs(e *shard.Entitlement) (rows [][]byte) {
	for job := range e.Jobs() {
		rows = append(rows, fsm.Marshal(job))
		for index, task := range job.Tasks() {
			rows = append(rows, fsm.Marshal(index), fsm.Marshal(task))
		}
	}
	return rows
}

// migrationComplaint says which migration is left half done, or is empty.
func (w *world) migrationComplaint() string {
	for record := range w.ledger.pool.Entitlements() {
		if record.Migration != nil {
			return "entitlement " + record.Name + " is still migrating"
		}
	}
	for _, g := range w.shards {
		for transit := range w.ledger.shards[g].Transits() {
			return "shard " + g.name + " keeps " + transit.Owner + " in transit"
		}
	}
	return ""
}
