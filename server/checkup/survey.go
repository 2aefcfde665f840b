package checkup

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// How long things may take before they count as stuck. That of a hand-off begins when its grace ends.
const (
	drainPatience     = time.Hour
	handoffPatience   = 5 * time.Minute
	migrationPatience = 10 * time.Minute
)

// survey is one pass over the machines and tasks in a server's copy of the state. It reads no clock, and asks nobody.
type survey struct {
	now   time.Time
	found findings

	machines, jobs int
	// troubles has each entitlement's.
	troubles map[string]*troubles
}

func newSurvey(replicas *replica.Set, now time.Time) *survey {
	s := &survey{now: now, found: findings{}, troubles: map[string]*troubles{}}
	pool := replicas.Root.Store.State()

	agents := map[string]int{}
	for record := range pool.Machines.All() {
		s.machine(replicas.Standing(record))
		if !record.Simulated() {
			agents[record.Facts.Version]++
		}
	}
	s.versions(pool.Servers(), agents)

	for record := range pool.Entitlements() {
		if m := record.Migration; m != nil && record.Spec.Parent == "" && now.Sub(m.StartedAt) > migrationPatience {
			s.found.add(migrationStuck, record.Name, "from %s to %s, for %s", record.Shard, m.To, span(now.Sub(m.StartedAt)))
		}
		if held := replicas.StateOf(record.Name).Entitlement(record.Name); held != nil {
			s.entitlement(held)
		}
	}
	for member := range fleetjob.Members(replicas.Fleet.Store.State()) {
		s.entitlement(member)
	}

	for profile := range pool.Profiles() {
		if !profile.Rolls() {
			s.found.add(profileStopped, profile.Name, "")
		}
	}
	return s
}

func (s *survey) machine(machine replica.Standing) {
	record := machine.Record
	s.machines++

	switch {
	case machine.Held != nil && machine.Held.Held:
		s.found.add(replacementsPaused, record.Name, "down for %s", span(s.now.Sub(machine.DownSince())))
		return
	case machine.Down() && !mayBeOff(record):
		s.found.add(machinesDown, record.Name, "for %s%s", span(s.now.Sub(machine.DownSince())), inRack(record.Facts.Topology))
	case machine.Down():
	case len(record.Faults) > 0:
		s.found.add(machinesUnhealthy, record.Name, "the %s check", record.Faults[0].Check)
	}

	if record.Profiled != nil && record.Profiled.State == structs.HostFailed {
		s.found.add(switchFailed, record.Name, "")
	}
	if at := slices.IndexFunc(record.Unavailable, s.overdue); at >= 0 && view.MachineState(machine) == structs.MachineDraining {
		s.found.add(drainStuck, record.Name, "for %s", span(s.now.Sub(record.Unavailable[at].Since)))
	}
	if machine.Held != nil && machine.Held.Recalled() {
		s.handoff(machine.Entitlement, machine.Held)
	}
}

// mayBeOff reports whether an operator has taken the machine out of service, by a drain or for a window.
func mayBeOff(record *broker.Machine) bool {
	_, inWindow := record.Unavailable.From(structs.SourceMaintenance)
	byOperator, _ := record.Unavailable.From(structs.SourceOperator)
	return inWindow || byOperator.Drain
}

// overdue leaves windows out, since they end by themselves.
func (s *survey) overdue(u structs.Unavailability) bool {
	return u.Drain && u.Source != structs.SourceMaintenance && s.now.Sub(u.Since) > drainPatience
}

// handoff goes by the operations of the machine's tasks, since a recall has no time of its own.
func (s *survey) handoff(owner *shard.Entitlement, machine *shard.Machine) {
	for _, ref := range machine.Tasks {
		operation := owner.JobOf(ref).Task(ref.Index).Operation
		if operation != nil && s.now.Sub(operation.CreatedAt) > machine.Grace.Std()+handoffPatience {
			s.found.add(handoffStuck, machine.Name, "%s waits for task %s to exit", machine.RecalledFor, ref)
			return
		}
	}
}

func (s *survey) versions(servers []*root.Server, agents map[string]int) {
	counts := map[string]int{}
	for version := range agents {
		counts[version] = 0
	}
	for _, server := range servers {
		counts[server.Version]++
	}
	if len(counts) < 2 {
		return
	}

	for _, version := range slices.Sorted(maps.Keys(counts)) {
		s.found.add(mixedVersions, version, "servers: %d, agents: %d", counts[version], agents[version])
	}
}

func judgePower(found findings, domains []structs.PowerStatus, now time.Time) {
	for _, domain := range domains {
		switch {
		case !domain.OverSince.IsZero():
			found.add(powerOver, domain.Path, "%s of %s, for %s", domain.Drawn, domain.Limit, span(now.Sub(domain.OverSince)))
		case domain.Limit > 0 && domain.Capped > 0:
			found.add(powerCapped, domain.Path, "on %d of %d machines", domain.Capped, domain.Machines)
		}
	}
}

// inRack lets a reader see that the machines which are down share a rack.
func inRack(place structs.Topology) string {
	if place.Rack == structs.DefaultTopologyLevel {
		return ""
	}
	return ", in rack " + place.Rack
}
