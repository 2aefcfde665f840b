package lease

import (
	"context"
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

const renewMethod = peer.Method[renewal, []peer.Leased]("lease.renew")

type renewal struct {
	Shard   string `codec:"shard"`
	Machine string `codec:"machine"`
	Holder  string `codec:"holder"`
}

// Service is one server's part in leases: it passes its agents' requests on, and keeps the leases of the shards that it leads.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC
	requests *prometheus.CounterVec

	// terms has a *term for each shard that this server leads.
	terms sync.Map
}

type term struct {
	number uint64
	shard  *replica.Shard

	// mutex is taken before the state and the clock are read, so that no renewal falls between a sweep's two readings.
	mutex  sync.Mutex
	keeper *Keeper
}

// NewService returns a Service that answers other servers' calls.
func NewService(replicas *replica.Set, rpc *peer.RPC, registerer prometheus.Registerer) *Service {
	s := &Service{replicas: replicas, rpc: rpc, requests: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "twine_lease_renewals_total",
		Help: "Requests for leases by this server's agents, by result.",
	}, []string{"result"})}
	renewMethod.Handle(rpc, s.serveRenewal)
	return s
}

// Renew asks the leader for the leases of a machine, and returns the placements that have got one.
func (s *Service) Renew(ctx context.Context, machine, holder string) []peer.Leased {
	var placements []peer.Leased
	result, state := "failed", s.replicas.Root.Store.State()
	if held := s.replicas.Shard(state.GroupOf(state.Machines.Get(machine))); held != nil {
		request := renewal{Shard: held.Name, Machine: machine, Holder: holder}
		switch granted, err := replica.AskLeader(ctx, s.rpc, held.Group, renewMethod, request); {
		case err != nil:
		case len(granted) == 0:
			result = "refused"
		default:
			result, placements = "granted", granted
		}
	}

	s.requests.WithLabelValues(result).Inc()
	return placements
}

func (s *Service) serveRenewal(ctx context.Context, request renewal) ([]peer.Leased, error) {
	value, _ := s.terms.Load(request.Shard)
	t, leads := value.(*term)
	if !leads {
		return nil, structs.Errorf(structs.CodeUnavailable, "this server does not lead shard %s", request.Shard)
	}
	if err := t.shard.ConfirmLeadership(ctx, t.number); err != nil {
		return nil, err
	}

	placements, pass := t.renew(request)
	if pass != nil {
		if err := fsm.Commit(ctx, t.shard, fsm.Origin{Term: t.number}, pass, nil); err != nil {
			return nil, err
		}
		placements, _ = t.renew(request)
	}
	if cluster := s.replicas.Root.Store.State().Cluster; cluster != nil {
		return AfterRestore(cluster.Restored, t.shard.Store.State(), placements, time.Now()), nil
	}
	return nil, replica.ErrStarting
}

func (t *term) renew(request renewal) ([]peer.Leased, *shard.PassLeases) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.keeper.Renew(t.shard.Store.State(), request.Machine, request.Holder, time.Now())
}

func (t *term) sweep() *shard.EndLeases {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.keeper.Sweep(t.shard.Store.State(), time.Now())
}

// Keep keeps a shard's leases for one term of its leadership, until ctx ends.
func (s *Service) Keep(ctx context.Context, number uint64, held *replica.Shard) {
	t := &term{number: number, shard: held, keeper: NewKeeper(time.Now())}
	s.terms.Store(held.Name, t)
	defer s.terms.CompareAndDelete(held.Name, t)

	for range pace.Every(ctx, SweepInterval) {
		// What is not committed is found again.
		if ended := t.sweep(); ended != nil {
			_ = fsm.Commit(ctx, held, fsm.Origin{Term: number}, ended, nil)
		}
	}
}
