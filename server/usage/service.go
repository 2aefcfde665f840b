package usage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// maxRecords keeps a log entry far below its limit.
const maxRecords = 1000

const machinesMethod = peer.Method[machinesQuery, map[string]structs.Resources]("usage.machines")

type machinesQuery struct {
	Group string `codec:"group"`
	Owner string `codec:"owner"`
}

// Service is one server's part: it passes its agents' reports on, and has a Tracker for each group that it leads.
// Root's is for the fleet jobs.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC
	relay    relay

	heard, ignored prometheus.Counter

	// terms has a *term for each group that this server leads.
	terms sync.Map
}

type term struct {
	store *shard.Store

	mutex   sync.Mutex
	tracker Tracker
}

// NewService returns a Service that answers other servers' calls.
func NewService(replicas *replica.Set, rpc *peer.RPC, registerer prometheus.Registerer) *Service {
	factory := promauto.With(registerer)
	s := &Service{
		replicas: replicas, rpc: rpc,
		heard: factory.NewCounter(prometheus.CounterOpts{
			Name: "twine_usage_samples_total", Help: "Samples of tasks that this server has heard as a leader.",
		}),
		ignored: factory.NewCounter(prometheus.CounterOpts{
			Name: "twine_usage_samples_ignored_total", Help: "Samples and values of metrics that were negative, absurd or not numbers.",
		}),
	}
	reportsMethod.Handle(rpc, s.serveReports)
	postMethod.Handle(rpc, s.servePost)
	machinesMethod.Handle(rpc, s.serveMachines)
	return s
}

// With calls use with the group's state and Tracker, which it must not keep. It fails unless this server leads the group.
func (s *Service) With(group string, use func(*shard.State, *Tracker)) error {
	value, _ := s.terms.Load(group)
	t, leads := value.(*term)
	if !leads {
		return structs.Errorf(structs.CodeUnavailable, "this server does not lead %s", group)
	}

	t.mutex.Lock()
	defer t.mutex.Unlock()
	use(t.store.State(), &t.tracker)
	return nil
}

// Keep follows the usage of a store's jobs for one term of its group's leadership, until ctx ends.
func (s *Service) Keep(ctx context.Context, number uint64, group string, store *shard.Store, log fsm.Log) {
	t := &term{store: store}
	s.terms.Store(group, t)
	defer s.terms.CompareAndDelete(group, t)

	for range pace.Every(ctx, peer.UsageInterval) {
		var records []shard.UsageRecord
		_ = s.With(group, func(state *shard.State, tracker *Tracker) { records = tracker.Sweep(state, time.Now()) })
		for part := range slices.Chunk(records, maxRecords) {
			_ = fsm.Commit(ctx, log, fsm.Origin{Term: number}, &shard.RecordUsage{Jobs: part}, nil) // One that is lost leaves a gap.
		}
	}
}

// Machines returns what the tasks on each of an owner's machines use, by the machine's id, as its shard's leader knows.
// A machine that has no current sample is left out.
func (s *Service) Machines(ctx context.Context, owner string) (map[string]structs.Resources, error) {
	held, err := s.replicas.ShardOf(owner)
	if err != nil {
		return nil, err
	}
	return replica.AskLeader(ctx, s.rpc, held.Group, machinesMethod, machinesQuery{Group: held.Name, Owner: owner})
}

func (s *Service) serveMachines(_ context.Context, query machinesQuery) (map[string]structs.Resources, error) {
	machines := map[string]structs.Resources{}
	return machines, s.With(query.Group, func(state *shard.State, tracker *Tracker) {
		owner, now := state.Entitlement(query.Owner), time.Now()
		if owner == nil {
			return
		}
		for machine := range owner.Machines() {
			if used, known := tracker.Machine(owner, machine, now); known {
				machines[machine.ID] = used
			}
		}
	})
}
