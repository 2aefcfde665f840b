// Package migrate moves an entitlement, with its children, from one shard to another while its tasks run.
//
// The shard that has it copies it to the other while it still works, freezes it, copies what has changed since, and
// has the other seal that copy. Root then names the new owner, or calls the migration off. That one entry decides: each
// shard thaws or drops what it holds by it. Every step is stored and can be repeated, so any leader goes on from the states.
//
// Courier is the pure core, and Loop is its loop. It knows nothing of what an entitlement holds.
package migrate

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

const (
	// FreezeLimit is how long one leader keeps an entitlement frozen, and so its writes waiting, before it calls the migration off.
	FreezeLimit = 10 * time.Second
	// StallLimit is how long the other shard may take no part of the first copy.
	StallLimit = 30 * time.Second
	// maxStageBytes is about the most that one entry takes in the log.
	maxStageBytes = 384 << 10
)

// View is the states that a Courier works on. Any of them may lag.
type View struct {
	Root *root.State
	// Reachable says that root has a leader. Only root can end a freeze, so none begins without.
	Reachable bool
	// Shard returns the state of the named shard, or nil.
	Shard func(name string) *shard.State
}

// Step is one command: for root, or else for the named shard. The zero value means that there is none.
type Step struct {
	Root    root.Command
	Shard   string
	Command shard.Command
}

// None reports whether there is nothing to do.
func (s Step) None() bool { return s.Root == nil && s.Command == nil }

// Courier takes one shard's part in migrations, for one term of its leadership.
type Courier struct {
	shard string
	// cargo is of the one migration that it works on at a time.
	cargo *cargo
}

// cargo is a family in chunks, as it was at one moment.
type cargo struct {
	migration uint64
	frozen    bool
	packer    *shard.Packer
	hashes    []string
	// unsent are the chunks that the other shard is not known to have, and moved is when that last changed.
	unsent []chunk
	moved  time.Time
	packed time.Time
}

type chunk struct {
	hash string
	data []byte
}

// NewCourier returns the Courier of the named shard.
func NewCourier(shard string) *Courier { return &Courier{shard: shard} }

// Busy reports whether a migration is under way, which time alone may end.
func (c *Courier) Busy() bool { return c.cargo != nil }

// Next returns a step that is needed. It gives the same again until the view shows it.
func (c *Courier) Next(view View, now time.Time) Step {
	own := view.Shard(c.shard)
	for transit := range own.Transits() {
		if end := c.ending(view.Root, transit); end != nil {
			return Step{Shard: c.shard, Command: end}
		}
	}

	var next *root.Entitlement
	for record := range view.Root.Entitlements() {
		if record.Shard == c.shard && record.Migration != nil && (next == nil || record.Migration.ID < next.Migration.ID) {
			next = record
		}
	}
	if next == nil {
		c.cargo = nil
		return Step{}
	}
	return c.carry(next, view, now)
}

// ending returns what becomes of a transit whose migration root has ended, or nil. That rests on
// root alone, since the transit may have been sealed after this view of it.
func (c *Courier) ending(pool *root.State, transit *shard.Transit) *shard.EndTransit {
	record := pool.Entitlement(transit.Owner)
	if pool.Sequence < transit.Migration || (record != nil && record.Migration != nil && record.Migration.ID == transit.Migration) {
		return nil
	}

	end := &shard.EndTransit{Owner: transit.Owner, Migration: transit.Migration, AsOf: pool.Sequence}
	if record != nil && record.Shard == c.shard {
		end.ID, end.Epoch = record.ID, record.Epoch
	}
	return end
}

func (c *Courier) carry(record *root.Entitlement, view View, now time.Time) Step {
	name, migration := record.Name, record.Migration
	own, other := view.Shard(c.shard), view.Shard(migration.To)
	end := func(setback string) Step {
		return Step{Root: &root.EndMigration{Entitlement: name, ID: migration.ID, Setback: setback}}
	}
	if other == nil {
		return Step{}
	}

	arrived := other.Transit(name)
	if arrived != nil && arrived.Migration != migration.ID {
		arrived = nil
	}

	switch held, active := own.Transit(name), own.Entitlement(name); {
	case arrived != nil && arrived.Frozen != nil:
		return end("")
	case held != nil && held.Migration == migration.ID && held.Frozen != nil:
		c.pack(migration.ID, true, held.Frozen, now)
	case active == nil || active.Epoch != record.Epoch:
		return Step{} // It has yet to arrive here.
	case own.CheckFreeze(name) != nil:
		return end(own.CheckFreeze(name).Error())
	default:
		c.pack(migration.ID, false, own.Family(name), now)
	}

	stage := c.cargo.stage(name, arrived, now)
	switch {
	case c.cargo.frozen && now.Sub(c.cargo.packed) >= FreezeLimit, now.Sub(c.cargo.moved) >= StallLimit:
		return end("shard " + migration.To + " did not take its copy in time")
	case stage != nil:
		return Step{Shard: migration.To, Command: stage}
	case !c.cargo.frozen && !view.Reachable:
		c.cargo.moved = now // The other shard is not to blame.
		return Step{}
	case !c.cargo.frozen:
		return Step{Shard: c.shard, Command: &shard.Freeze{Owner: name, Epoch: record.Epoch, Migration: migration.ID}}
	}
	return Step{Shard: migration.To, Command: &shard.Seal{Owner: name, Migration: migration.ID, Hashes: c.cargo.hashes}}
}

// pack cuts a family into chunks: once while it works, and once when it is frozen.
func (c *Courier) pack(migration uint64, frozen bool, family *shard.State, now time.Time) {
	if c.cargo != nil && c.cargo.migration == migration && c.cargo.frozen == frozen {
		return
	}

	packer := &shard.Packer{}
	if c.cargo != nil && c.cargo.migration == migration {
		packer = c.cargo.packer
	}

	c.cargo = &cargo{migration: migration, frozen: frozen, packer: packer, packed: now, moved: now}
	for data := range packer.Chunks(family) {
		hash := fsm.ChunkHash(data)
		c.cargo.hashes, c.cargo.unsent = append(c.cargo.hashes, hash), append(c.cargo.unsent, chunk{hash, data})
	}
}

// stage returns the next chunks that have not arrived, or nil.
func (c *cargo) stage(owner string, arrived *shard.Transit, now time.Time) *shard.Stage {
	for len(c.unsent) > 0 && arrived.Has(c.unsent[0].hash) {
		c.unsent, c.moved = c.unsent[1:], now
	}
	if len(c.unsent) == 0 {
		return nil
	}

	stage, bytes := &shard.Stage{Owner: owner, Migration: c.migration}, 0
	for _, next := range c.unsent {
		if bytes < maxStageBytes && !arrived.Has(next.hash) {
			stage.Chunks, bytes = append(stage.Chunks, next.data), bytes+len(next.data)
		}
	}
	return stage
}
