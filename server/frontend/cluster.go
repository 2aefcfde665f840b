package frontend

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/server/membership"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// Leaders, voters and gossip are not in the replicated state, so their changes are polled for.
const membersPoll = 100 * time.Millisecond

// Health says whether this server knows a leader of root, and of some shard. One shard that is down leaves it fit to serve the others.
func (f *Frontend) Health() structs.Health {
	led := slices.ContainsFunc(f.Replicas.Shards(), func(held *replica.Shard) bool { return held.Leader() != "" })
	return structs.Health{OK: led && f.Replicas.Root.Leader() != "" && f.Replicas.Root.Store.State().Cluster != nil}
}

// Cluster describes the cluster.
func (f *Frontend) Cluster() structs.Cluster {
	described := structs.Cluster{Server: f.Self.Name, Version: f.Self.Version}
	if cluster := f.Replicas.Root.Store.State().Cluster; cluster != nil {
		described.ID, described.FeatureLevel = cluster.ID, cluster.FeatureLevel
	}
	return described
}

// Servers lists the servers, the longest-serving first.
func (f *Frontend) Servers() []structs.Server {
	leader := f.Replicas.Root.Leader()

	servers := []structs.Server{}
	for _, server := range f.Replicas.Root.Store.State().Servers() {
		servers = append(servers, structs.Server{
			Name:    server.Name,
			ID:      server.ID,
			Address: server.Address,
			Voter:   votes(f.Replicas.Root.Group, server.ID),
			Leader:  server.ID == leader,
			Up:      f.Alive(server.ID),
			Version: server.Version,
		})
	}
	return servers
}

func votes(group replica.Group, id string) bool {
	return slices.Contains(group.Members(), consensus.Member{ID: id, Voter: true})
}

// WatchCluster signals when the servers or shards may have changed.
func (*Frontend) WatchCluster(ctx context.Context) <-chan struct{} { return poll(ctx, membersPoll) }

// RemoveServer takes a server out of the cluster, and waits until the groups have let it go.
func (f *Frontend) RemoveServer(ctx context.Context, key, name string) error {
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return err
	}

	server := f.Replicas.Root.Store.State().ServerNamed(name)
	if server != nil {
		if err := f.checkRemoval(ctx, server); err != nil {
			return err
		}
	}
	command := &root.RemoveServer{Name: name}
	if err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, nil); err != nil {
		return err
	}

	for server != nil && server.ID != f.Self.ID && membership.Holds(f.Replicas, server.ID) {
		if !sleep(ctx, membersPoll) {
			return structs.Errorf(structs.CodeConflict,
				"the removal of %s is recorded, but too few servers answer to finish it: keep it running until it exits", name)
		}
	}
	return nil
}

// checkRemoval refuses what some group could not follow. A removed server is locked out, so that group would be down for good.
func (f *Frontend) checkRemoval(ctx context.Context, server *root.Server) error {
	answers := map[string]bool{}
	for _, id := range f.Replicas.Root.Store.State().ServerIDs() {
		answers[id] = f.Answers(ctx, id)
	}

	for _, group := range f.Replicas.Groups() {
		switch others, running := countOthers(group, server.ID, answers); {
		case group.Name == root.Group && others > 0 && 2*running <= others:
			return structs.Errorf(structs.CodeConflict,
				"without %s, too few of the remaining servers are running to form a majority: remove the dead ones first", server.Name)
		case group.Name == root.Group || !votes(group, server.ID):
		case !answers[server.ID] && 2*running <= others+1:
			return structs.Errorf(structs.CodeConflict,
				"shard %s has no majority, and may need %s to get one back: start its servers first (see `twine shard list`)", group.Name, server.Name)
		case others > 0 && 2*running <= others:
			return structs.Errorf(structs.CodeConflict,
				"without %s, too few servers of shard %s are running to form a majority: remove the dead ones first", server.Name, group.Name)
		}
	}
	return nil
}

// countOthers counts a group's voters other than one, and those of them that answer.
func countOthers(group replica.Group, id string, answers map[string]bool) (others, running int) {
	for _, member := range group.Members() {
		if member.Voter && member.ID != id {
			others++
			if answers[member.ID] {
				running++
			}
		}
	}
	return others, running
}

// Resume lets the tasks of machines that vanished together be replaced.
func (f *Frontend) Resume(ctx context.Context, key string, request structs.ResumeClusterRequest) (structs.ResumeClusterResponse, error) {
	state := f.Replicas.Root.Store.State()
	response := structs.ResumeClusterResponse{Machines: []string{}}
	if state.Held() {
		return response, errHeld
	}

	// A shard that is down must not keep the others held.
	var failure error
	for entitlement := range state.Entitlements() {
		names, err := f.resumeEntitlement(ctx, key, entitlement.Name, request.DryRun)
		if err != nil && failure == nil {
			failure = fmt.Errorf("entitlement %s of shard %s was not resumed: %w", entitlement.Name, entitlement.Shard, err)
		}
		response.Machines = append(response.Machines, names...)
	}

	slices.Sort(response.Machines)
	return response, failure
}

// resumeEntitlement returns the names of the machines that it gives up on.
func (f *Frontend) resumeEntitlement(ctx context.Context, key, name string, dryRun bool) (machines []string, err error) {
	if !dryRun {
		err = fsm.Commit(ctx, f.Replicas.Home(name), fsm.Origin{Key: key}, &shard.Resume{Entitlement: name}, &machines)
		return machines, err
	}

	if err := f.Replicas.Sync(ctx, name); err != nil {
		return nil, err
	}
	if owner := f.Replicas.StateOf(name).Entitlement(name); owner != nil && !owner.IsChild() {
		for machine := range owner.Machines() {
			if machine.Held {
				machines = append(machines, machine.Name)
			}
		}
	}
	return machines, nil
}
