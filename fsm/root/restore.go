package root

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// TopicRestore changes when a restored cluster is resumed.
const TopicRestore fsm.Topic = "restore"

// windowsSkipped is the least by which a restore raises the numbers of maintenance windows.
const windowsSkipped = 1000

// Restoration is the newest restore from a snapshot. A stored one is never changed.
type Restoration struct {
	TakenAt time.Time `codec:"taken_at"`
	At      time.Time `codec:"at"`
	// FormerGeneration is the generation that the snapshot's agents had.
	FormerGeneration uint64 `codec:"former_generation"`
	// Held says that no task starts or stops, and no machine changes owner, until an operator resumes the cluster.
	Held bool `codec:"held,omitempty"`
}

var restoreCommands = []Command{&BeginRestore{}, &Refound{}, &ReadoptMachines{}, &EndRestore{}}

// Held reports whether the cluster has been restored, and waits to be resumed.
func (s *State) Held() bool {
	return s.Cluster != nil && s.Cluster.Restored != nil && s.Cluster.Restored.Held
}

// BeginRestore makes a snapshot's state that of a new generation, which is held and has no server.
type BeginRestore struct {
	TakenAt time.Time `codec:"taken_at"`
}

// Kind implements fsm.Command.
func (*BeginRestore) Kind() string { return "restore.begin" }

// Apply implements fsm.Command.
func (c *BeginRestore) Apply(step *fsm.Step, s *State) (any, error) {
	cluster := *s.Cluster
	cluster.Restored = &Restoration{TakenAt: c.TakenAt, At: step.Now, FormerGeneration: cluster.Generation, Held: true}
	if s.Held() {
		cluster.Restored.FormerGeneration = s.Cluster.Restored.FormerGeneration
	}
	cluster.Generation = max(cluster.Generation+1, uint64(max(0, step.Now.UnixMilli())))
	s.Cluster = &cluster

	// Operators and controllers know of windows that the snapshot lacks, at far less than one a second.
	s.LastWindow += windowsSkipped + uint64(max(0, step.Now.Sub(c.TakenAt)/time.Second))

	message := "the cluster was restored to how it was at " + c.TakenAt.UTC().Format(time.RFC3339) + ", and waits for `twine operator resume`"
	s.Events.Add(step, structs.Event{Type: "cluster.restored", Message: message})

	for _, record := range slices.Collect(s.Entitlements()) {
		if record.Migration != nil {
			s.endMigration(step, *record, "the cluster was restored from a snapshot")
		}
	}
	for _, shard := range slices.Collect(s.Shards()) {
		s.putShard(step, &Shard{Name: shard.Name, ID: shard.ID, Replicas: shard.Replicas, Region: shard.Region})
	}
	for _, server := range s.Servers() {
		s.removeServer(step, server, "is from before the restore, and was removed")
	}
	return nil, nil
}

// Refound gives a restored cluster its first server, and the tokens that this hands out.
type Refound struct {
	Tokens  []Token `codec:"tokens"`
	Founder Server  `codec:"founder"`
}

// Kind implements fsm.Command.
func (*Refound) Kind() string { return "restore.refound" }

// Apply implements fsm.Command.
func (c *Refound) Apply(step *fsm.Step, s *State) (any, error) {
	if s.Server(c.Founder.ID) != nil {
		return nil, nil
	}

	cluster := s.changeKeys(step)
	for _, token := range c.Tokens {
		s.tokens.Set(token.Hash, &token)
		if kind, joins := JoinTokenKinds[token.Use]; joins {
			key := Key{Kind: kind, ID: JoinTokenID(token.Hash), Hash: token.Hash, AuthorityID: cluster.Authorities[0].ID}
			key.CreatedAt = step.Now
			cluster.Keys = slices.Insert(cluster.Keys, 0, key)
			s.activate(step, key)
		}
	}
	s.addServer(step, c.Founder)
	s.serverEvent(step, "server.joined", &c.Founder, "is the first since the restore, at "+c.Founder.Address)
	return nil, nil
}

// ReadoptMachines brings root in line with what has become of machines since the snapshot. It is void unless the cluster is held.
type ReadoptMachines struct {
	Machines []Readopted `codec:"machines"`
}

// Readopted is one machine. It is skipped if that has changed hands.
type Readopted struct {
	Ticket Ticket `codec:"ticket"`
	// Owner is the entitlement that it works for. The shard of any other has released it.
	Owner string `codec:"owner,omitempty"`
	// Serial is that of the newest switch of profile that its agent knows.
	Serial uint64 `codec:"serial,omitempty"`
}

// Kind implements fsm.Command.
func (*ReadoptMachines) Kind() string { return "restore.readopt" }

// Apply implements fsm.Command.
func (c *ReadoptMachines) Apply(step *fsm.Step, s *State) (any, error) {
	if !s.Held() {
		return nil, nil
	}

	s.Sequence++
	news := &machineChange{step: step, state: s}
	for _, found := range c.Machines {
		if machine := s.Machines.At(found.Ticket.Machine, found.Ticket.Epoch); machine != nil {
			news.readopt(machine, found)
		}
	}
	news.sumUp()
	return nil, nil
}

func (n *machineChange) readopt(machine *broker.Machine, found Readopted) {
	s := n.state
	if found.Serial > machine.Host().Serial {
		// The agent must switch back, and its word on a switch that the snapshot lacks must not pass for that.
		machine = s.Machines.EditHost(n.step, machine, func(host *broker.Host) {
			host.Serial, host.State, host.Since = found.Serial+1, structs.HostSwitching, n.step.Now
		})
	}
	if found.Owner != machine.Owner && s.Entitlement(found.Owner) != nil {
		n.assign(machine, found.Owner, !s.Headroom(found.Owner).Admits(machine.Facts))
	}
	s.Machines.Readopt(n.step, s.Machines.Get(machine.ID))
}

// EndRestore resumes a cluster that is held.
type EndRestore struct {
	// SeenGeneration is the highest generation that an agent has. An earlier restore may have had a clock that was ahead.
	SeenGeneration uint64 `codec:"seen_generation"`
}

// Kind implements fsm.Command.
func (*EndRestore) Kind() string { return "restore.end" }

// Apply implements fsm.Command.
func (c *EndRestore) Apply(step *fsm.Step, s *State) (any, error) {
	if !s.Held() {
		return nil, nil
	}

	cluster, restored := *s.Cluster, *s.Cluster.Restored
	restored.Held = false
	cluster.Restored, cluster.Generation = &restored, max(cluster.Generation, c.SeenGeneration+1)
	s.Cluster = &cluster

	step.Changed(fsm.Change{Topic: TopicRestore})
	message := fmt.Sprintf("the restored cluster was resumed, as generation %d", cluster.Generation)
	s.Events.Add(step, structs.Event{Type: "cluster.resumed", Message: message})
	return nil, nil
}
