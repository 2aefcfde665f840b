package fleetjob

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
)

const (
	// maxEntryBytes is about the most that one command takes in the log.
	maxEntryBytes = 256 << 10
	maxVerdicts   = 500
)

// copies collects what brings the store's copies of machines up to date.
type copies struct {
	grants   []shard.Grant
	verdicts []fsm.Verdict
	removed  []string
}

// drop reports whether the store has a copy of a machine that root has no record of.
func (c *copies) drop(w World, id string) (stale bool) {
	if stale = w.Root.Machines.Get(id) == nil && w.machine(id) != nil; stale {
		c.removed = append(c.removed, id)
	}
	return stale
}

// add reports whether the store's copy of the machine is out of date.
func (c *copies) add(w World, record *broker.Machine) (stale bool) {
	held := w.machine(record.ID)
	if revision := record.Revision + record.Closures; held == nil || held.Revision < revision {
		// The copy has no epoch, because hand-offs mean nothing to fleet jobs.
		grant := shard.Grant{ID: record.ID, Revision: revision, Name: record.Name, Address: record.Address, Facts: record.Facts, Fleet: true}
		grant.Outages = record.Outages
		if record.Drained() && record.Unavailable.DrainFleet() {
			grant.Unavailable = record.Unavailable // Fleet tasks go last, and only if asked to.
		}
		c.grants, stale = append(c.grants, grant), true
	}

	// A machine that is down comes back before its agent can be leaving.
	wasDown, wasLeaving := held != nil && held.Down(), held != nil && held.Restarting
	down, leaving := w.Verdict(record)
	leaving = leaving && !down && !wasDown

	// A hold can only begin with the verdict that the machine is down.
	onHold := down && w.Held(record)

	if down != wasDown || leaving != wasLeaving || (wasDown && held.Held && !onHold) {
		c.verdicts, stale = append(c.verdicts, fsm.Verdict{Machine: record.ID, Down: down, Restarting: leaving, Held: onHold}), true
	}
	return stale
}

func (c *copies) commands() []shard.Command {
	var commands []shard.Command
	for ids := range slices.Chunk(c.removed, maxVerdicts) {
		commands = append(commands, &shard.DropFromFleet{Machines: ids})
	}
	for _, grants := range inEntries(c.grants) {
		commands = append(commands, &shard.Adopt{Entitlement: shard.Everyone, Grants: grants})
	}
	for verdicts := range slices.Chunk(c.verdicts, maxVerdicts) {
		commands = append(commands, &shard.JudgeMachines{Verdicts: verdicts})
	}
	return commands
}

// inEntries cuts rows into parts that each fit in a log entry.
func inEntries[Row any](rows []Row) (parts [][]Row) {
	for len(rows) > 0 {
		end := 0
		for bytes := 0; end < len(rows) && bytes < maxEntryBytes; end++ {
			bytes += len(fsm.Marshal(rows[end]))
		}
		parts, rows = append(parts, rows[:end]), rows[end:]
	}
	return parts
}
