package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// placement is one assignment of a set, and how far it has come.
type placement struct {
	Record

	assignment peer.Assignment
	spec       *structs.TaskSpec
	grant      Grant

	// current is the run that Record.Key names, if the supervisor has it.
	current *run

	// starting says that this process has launched the current attempt and the
	// supervisor has not shown it yet. The supervisor saves a run before it
	// starts one, so such a start is safe to repeat.
	starting bool
	// startedHere says that this process knows all of the current run's health.
	startedHere bool
	// advertised says that it has reported the current run as healthy, and toldAt is when it first acted on the stop.
	advertised bool
	toldAt     time.Time
	// durable says that the next agent will know that the placement was launched.
	durable bool
	// waits says what holds up the next attempt.
	waits string

	download download
	lease    lease
	health   *health
	outbox   outbox
}

func (p *placement) launch() Launch {
	return Launch{
		Key: p.Key, Spec: p.spec, Ports: p.assignment.Ports, GPUs: p.assignment.GPUs, Count: p.assignment.Count,
		Fleet: p.Fleet, Grant: p.grant, APIKey: p.assignment.APIKey, LeaseUntil: p.lease.until, Volumes: p.assignment.Volumes,
	}
}

// running reports whether the current attempt has a process that nobody has asked to stop.
func (p *placement) running() bool {
	return !p.Ended && p.current != nil && p.current.stage() == stageRunning && !p.current.stopping()
}

// over reports whether the last attempt has ended, and no other will follow.
func (p *placement) over() bool {
	return p.Ended && (p.assignment.Stop || p.assignment.Batch || p.Exit.Cause == structs.ExitEvicted)
}

// placementOf returns the placement that a run belongs to, or nil.
func (r *Reconciler) placementOf(key Key) *placement {
	i, found := slices.BinarySearchFunc(r.placements, key, func(p *placement, key Key) int {
		return p.Key.comparePlacement(key)
	})
	if !found {
		return nil
	}
	return r.placements[i]
}

func (e Received) apply(r *Reconciler, now time.Time) {
	set := r.set(e.Desired.Fleet)
	set.heard = true

	order := 1
	if set.desired != nil {
		order = e.Desired.Stamp.Compare(set.desired.Stamp)
	}
	if order < 0 {
		return
	}

	// Servers that have been restored from a snapshot have forgotten as much as those that declared the machine down.
	returned := set.desired != nil && (e.Desired.Returns != set.desired.Returns || e.Desired.Stamp.Generation != set.desired.Stamp.Generation)
	r.disk.dirty = r.disk.dirty || order > 0 || returned || set.bootID != r.config.BootID
	set.confirmed, set.bootID = true, r.config.BootID

	r.assign(e.Desired, now)
	for _, p := range r.placements {
		p.outbox.repeat = p.outbox.repeat || returned && p.Fleet == e.Desired.Fleet
	}
}

// assign replaces the placements of one set.
func (r *Reconciler) assign(desired *peer.Desired, now time.Time) {
	set := r.set(desired.Fleet)
	set.desired = desired
	if !desired.Fleet {
		r.retarget(desired)
	}

	placements := make([]*placement, 0, len(desired.Assignments))
	kept := make(map[*placement]bool, len(desired.Assignments))

	for _, assignment := range desired.Assignments {
		key := placementKey(assignment.Task, assignment.Placement)
		p := r.placementOf(key)
		if p == nil {
			p = &placement{Record: Record{Key: key, Fleet: desired.Fleet}}
			p.outbox.keepQuiet(now)
			r.leasesAskedAt = time.Time{}
			// The servers have had a report, so an earlier agent had this
			// placement and its record is gone. Batch work may have run.
			p.Launched = assignment.Batch && assignment.Sequence > 0
		}

		// A stop may come without its spec. An empty one fails any start, for want of a command.
		p.assignment, p.spec = assignment, cmp.Or(p.spec, desired.Specs[assignment.Spec], &structs.TaskSpec{})
		p.grant = set.grant()
		p.outbox.serversHave(assignment.Sequence)

		placements, kept[p] = append(placements, p), true
	}

	for _, p := range r.placements {
		switch {
		case kept[p]:
		case p.Fleet != desired.Fleet:
			placements = append(placements, p)
		default:
			r.unwatch(p)
		}
	}
	slices.SortFunc(placements, func(a, b *placement) int { return a.Key.Compare(b.Key) })
	r.placements = placements
}
