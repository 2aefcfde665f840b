package consensus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/twine/twine/fsm"
)

const (
	// electionTimeout is also the heartbeat and lease timeout. It can be no
	// shorter, because a heartbeat waits behind its follower's disk.
	electionTimeout = 500 * time.Millisecond
	// commitTimeout is how often an idle leader repeats its commit index. It only
	// backs up the commit notices.
	commitTimeout = 250 * time.Millisecond
	// batchEntries bounds the entries in one write, append or apply.
	batchEntries = 256
)

var groupNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// Open starts this server's replica of a group, with an empty machine. When it
// returns, the machine holds what this replica had applied about a second before
// it last stopped, whether or not there is a leader.
//
// With bootstrap, a group that has no stored state begins with this server as its
// only voter. Without, it waits for a leader to add it.
func (n *Node) Open(name string, machine fsm.Machine, bootstrap bool) (*Group, error) {
	if !groupNamePattern.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a group: use letters, digits, dots, hyphens and underscores", name)
	}
	if _, err := n.group(name); err == nil {
		return nil, fmt.Errorf("the group %q is already open", name)
	}

	g := &Group{
		name:      name,
		node:      n,
		logger:    n.config.Logger.With("group", name),
		proposing: semaphore.NewWeighted(maxProposingWeight),
	}
	g.running, g.stop = context.WithCancel(context.Background())
	g.healthy, g.fail = context.WithCancelCause(context.Background())
	g.applier = &applier{machine: machine, group: g}
	g.metrics = newMetrics(g)
	g.transport = newTransport(g)

	if err := g.start(bootstrap); err != nil {
		g.stop()
		_ = g.transport.Close()
		return nil, err
	}

	n.setGroup(name, g)
	g.loops.Go(g.watchLeader)
	g.loops.Go(g.keepStorage)
	go g.watchHealth()

	if err := errors.Join(g.metrics.register(), g.campaignIfAlone()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the group %q: %w", name, err), g.Close())
	}
	return g, nil
}

func (g *Group) start(bootstrap bool) (err error) {
	dir := filepath.Join(g.node.config.Dir, g.name)

	// Raft and its store panic on a damaged file, and on a write that fails while they start.
	defer func() {
		if problem := recover(); problem != nil {
			err = damaged(dir, fmt.Errorf("%v", problem))
		}
		if err != nil && g.healthy.Err() != nil {
			err = context.Cause(g.healthy)
		}
		if err != nil && g.log != nil {
			_ = g.log.close()
		}
	}()

	file, err := g.node.openDisk(dir)
	if err != nil {
		return err
	}
	g.log = newLogStore(file, dir, g.node.limits, g.fail)

	if g.snapshots, err = openSnapshots(dir, g.log, g.fail); err != nil {
		return err
	}
	if err := g.recoverMachine(); err != nil {
		return err
	}

	config := g.raftConfig()
	if bootstrap {
		if err := g.bootstrap(config); err != nil {
			return err
		}
	}

	if g.raft, err = raft.NewRaft(config, g.applier, g.log, g.log, g.snapshots, g.transport); err != nil {
		return damaged(dir, err)
	}
	g.log.live.Store(true)
	g.transport.raft.Store(g.raft)

	g.raft.RegisterObserver(raft.NewObserver(nil, false, g.observe))
	return nil
}

func (g *Group) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(g.node.id)
	config.Logger = newRaftLogger(g.logger)
	config.NoLegacyTelemetry = true

	config.HeartbeatTimeout = electionTimeout
	config.ElectionTimeout = electionTimeout
	config.LeaderLeaseTimeout = electionTimeout
	config.CommitTimeout = commitTimeout
	config.MaxAppendEntries = batchEntries
	config.ShutdownOnRemove = false

	// Raft counts entries and not bytes, so keepStorage decides on snapshots.
	config.SnapshotThreshold = math.MaxUint64
	config.NoSnapshotRestoreOnStart = true
	return config
}

func (g *Group) bootstrap(config *raft.Config) error {
	used, err := raft.HasExistingState(g.log, g.log, g.snapshots)
	if err != nil || used {
		return err
	}

	// Raft would store a term and then the members. A crash between the two would
	// leave a group that has state but can never elect, so only the members are kept.
	self := raft.Server{ID: config.LocalID, Address: raft.ServerAddress(config.LocalID)}
	return raft.BootstrapCluster(config, g.log, raft.NewInmemStore(), g.snapshots, g.transport,
		raft.Configuration{Servers: []raft.Server{self}})
}

// campaignIfAlone spares a lone voter the wait for a leader that cannot exist.
// Raft checks its election timer at once when the timeout is lowered.
func (g *Group) campaignIfAlone() error {
	if !g.isLoneVoter() {
		return nil
	}

	g.reloading.Lock()
	defer g.reloading.Unlock()

	usual := g.raft.ReloadableConfig()
	raised := usual
	raised.HeartbeatTimeout++
	raised.ElectionTimeout++
	return errors.Join(g.raft.ReloadConfig(raised), g.raft.ReloadConfig(usual))
}

func (g *Group) isLoneVoter() bool {
	voters := slices.DeleteFunc(g.Members(), func(member Member) bool { return !member.Voter })
	return len(voters) == 1 && voters[0].ID == g.node.id
}
