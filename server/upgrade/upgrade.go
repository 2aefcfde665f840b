// Package upgrade says what the members run, and raises the cluster's feature level. It replaces no binary and restarts nothing.
package upgrade

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	// catchUpTimeout is how long a server may take to be up to date, and callTimeout to say whether it is.
	catchUpTimeout = 2 * time.Second
	callTimeout    = 2 * catchUpTimeout

	maxVersions = 20
	maxExamples = 3
)

const probeMethod = peer.Method[struct{}, probe]("upgrade.probe")

// probe is a server's own word. Root's record of it may be from before its last start.
type probe struct {
	Version string `codec:"version"`
	Level   int    `codec:"level"`
	// Behind names the groups whose newest entries it lacks.
	Behind []string `codec:"behind,omitempty"`
}

// Service is one server's part.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC
}

// NewService returns one that answers the other servers.
func NewService(self root.Server, replicas *replica.Set, rpc *peer.RPC) *Service {
	probeMethod.Handle(rpc, func(ctx context.Context, _ struct{}) (probe, error) {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		return probe{Version: self.Version, Level: self.FeatureLevel, Behind: replicas.SyncAll(ctx)}, nil
	})
	return &Service{replicas: replicas, rpc: rpc}
}

// UpgradeStatus asks every server.
func (s *Service) UpgradeStatus(ctx context.Context) (structs.UpgradeStatus, error) {
	state := s.replicas.Root.Store.State()
	if state.Cluster == nil {
		return structs.UpgradeStatus{}, structs.Errorf(structs.CodeUnavailable, "this server has yet to get the cluster's state")
	}

	status := structs.UpgradeStatus{FeatureLevel: state.Cluster.FeatureLevel, Steady: true, Servers: s.probeAll(ctx, state)}
	status.Agents, status.SupportedLevel = agentsOf(state), fsm.FeatureLevel
	for _, server := range status.Servers {
		status.SupportedLevel = min(status.SupportedLevel, server.SupportedLevel)
		status.Steady = status.Steady && server.Problem == ""
	}
	return status, nil
}

func (s *Service) probeAll(ctx context.Context, state *root.State) []structs.ServerRelease {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	servers := state.Servers()
	releases := make([]structs.ServerRelease, len(servers))
	var probes sync.WaitGroup
	for i, server := range servers {
		probes.Go(func() {
			answer, err := probeMethod.Call(ctx, s.rpc, server.ID, struct{}{})
			releases[i] = releaseOf(server, answer, err)
		})
	}
	probes.Wait()
	return releases
}

func releaseOf(record *root.Server, answer probe, failure error) structs.ServerRelease {
	release := structs.ServerRelease{Name: record.Name, Version: answer.Version, SupportedLevel: answer.Level}
	switch {
	case failure != nil:
		release.Version, release.SupportedLevel, release.Problem = record.Version, record.FeatureLevel, "does not answer"
	case len(answer.Behind) > 0:
		release.Problem = "is not up to date in " + strings.Join(answer.Behind, ", ")
	case answer.Version != record.Version || answer.Level != record.FeatureLevel:
		release.Problem = "has yet to record its new version"
	}
	return release
}

func agentsOf(state *root.State) []structs.AgentRelease {
	byVersion := map[string]structs.AgentRelease{}
	for machine := range state.Machines.All() {
		if machine.Simulated() {
			continue
		}

		release := byVersion[machine.Facts.Version]
		if release.Version, release.Machines = machine.Facts.Version, release.Machines+1; len(release.Examples) < maxExamples {
			release.Examples = append(release.Examples, machine.Name)
		}
		byVersion[release.Version] = release
	}

	releases := slices.AppendSeq([]structs.AgentRelease{}, maps.Values(byVersion))
	slices.SortFunc(releases, func(a, b structs.AgentRelease) int {
		return cmp.Or(cmp.Compare(b.Machines, a.Machines), cmp.Compare(a.Version, b.Version))
	})
	return releases[:min(len(releases), maxVersions)]
}

// FinalizeUpgrade raises the level only while every server answers, since one that is away may have been downgraded.
func (s *Service) FinalizeUpgrade(ctx context.Context, key string, level int) (response structs.FinalizeUpgradeResponse, _ error) {
	if err := s.replicas.Root.Sync(ctx); err != nil {
		return response, err
	}

	if state := s.replicas.Root.Store.State(); level > state.Cluster.FeatureLevel {
		for _, server := range s.probeAll(ctx, state) {
			if server.Problem != "" {
				return response, structs.Errorf(structs.CodeConflict,
					"server %s %s, so the feature level stays at %d: start it or wait for it, or remove it",
					server.Name, server.Problem, state.Cluster.FeatureLevel)
			}
		}
	}
	err := fsm.Commit(ctx, s.replicas.Root, fsm.Origin{Key: key}, &root.RaiseLevel{To: level}, &response)
	return response, err
}

// Follow calls note with the cluster's feature level, and again whenever that may have risen, until ctx ends or note fails.
func (s *Service) Follow(ctx context.Context, note func(level int) error) error {
	changed := make(chan struct{}, 1)
	s.replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicLevel}, fsm.Change{Topic: root.TopicServers})

	for {
		if cluster := s.replicas.Root.Store.State().Cluster; cluster != nil {
			if err := note(cluster.FeatureLevel); err != nil {
				return err
			}
		}

		if !pace.Await(ctx, changed) {
			return nil
		}
	}
}
