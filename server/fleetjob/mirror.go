package fleetjob

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// The changes that a Mirror must be told of: root's, each shard's, and those of the fleet jobs' store.
var (
	RootTopics  = []fsm.Topic{broker.TopicMachine, root.TopicEntitlement}
	ShardTopics = []fsm.Topic{shard.TopicMachine}
	FleetTopics = []fsm.Topic{shard.TopicMachine, shard.TopicJob}
)

// Mirror keeps the store's machines in line with root, and root's shares in line with the
// store's jobs. All that it holds can be rebuilt from the states. The zero value is ready.
type Mirror struct {
	// suspect are the ids of the machines whose copy or share may be out of date.
	suspect    []string
	suspectAll bool

	intents  map[structs.JobID]intent
	programs fleet.Programs
}

// intent is all of a job that decides what it is to take of machines.
type intent struct {
	id      uint64
	version int
}

// Steps are commands to commit in order: first the store's, then root's.
type Steps struct {
	Fleet []shard.Command
	Root  []root.Command
}

// Empty reports whether there is nothing to commit.
func (s Steps) Empty() bool { return len(s.Fleet)+len(s.Root) == 0 }

// Notice takes in the changes of any of the stores.
func (m *Mirror) Notice(changes fsm.Changes) {
	m.suspectAll = m.suspectAll || changes.Everything
	for _, change := range changes.List {
		if change.Topic == broker.TopicMachine || change.Topic == shard.TopicMachine {
			m.suspect = append(m.suspect, change.Name)
		}
	}
}

// Next returns what is needed. It gives the same again until that is committed.
func (m *Mirror) Next(w World) Steps {
	var copied copies
	var shares []root.MachineShare
	active := HasJobs(w.Fleet)

	m.suspect = slices.DeleteFunc(m.suspects(w), func(id string) bool {
		record := w.Root.Machines.Get(id)
		if record == nil {
			return !copied.drop(w, id)
		}
		if active && copied.add(w, record) {
			return false // Its share depends on its copy.
		}

		wanted := root.MachineShare{Machine: id}
		if active {
			wanted.Share = m.shareOf(w, w.machine(id))
		}
		if wanted.Share.Equal(record.Share) {
			return true
		}
		shares = append(shares, wanted)
		return false
	})

	steps := Steps{Fleet: append(copied.commands(), departures(w)...)}
	for _, part := range inEntries(shares) {
		steps.Root = append(steps.Root, &root.SetShares{FleetJobs: true, Shares: part})
	}

	// Root is told of the last job's end last, so that a new leader still finds the shares to clear.
	if len(steps.Root) == 0 && w.Root.FleetJobs != active {
		steps.Root = append(steps.Root, &root.SetShares{FleetJobs: active})
	}
	return steps
}

// suspects returns the machines to look at, in order. A change to what jobs want concerns them all.
func (m *Mirror) suspects(w World) []string {
	intents := map[structs.JobID]intent{}
	for member := range Members(w.Fleet) {
		for job := range member.Jobs() {
			if !job.Stopped {
				intents[structs.JobID{Entitlement: member.Name, Name: job.Name}] = intent{job.ID, job.Newest().Number}
			}
		}
	}

	if m.suspectAll || !maps.Equal(intents, m.intents) {
		m.suspect = w.copied()
		for record := range w.Root.Machines.All() {
			m.suspect = append(m.suspect, record.ID)
		}
	}
	m.intents, m.suspectAll = intents, false

	slices.Sort(m.suspect)
	return slices.Compact(m.suspect)
}

// departures forgets the entitlements that have been deleted.
func departures(w World) (commands []shard.Command) {
	for member := range Members(w.Fleet) {
		if member.JobCount() == 0 && w.Root.Entitlement(member.Name) == nil {
			commands = append(commands, &shard.LeaveFleet{Entitlement: member.Name})
		}
	}
	return commands
}
