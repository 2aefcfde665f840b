package autoscale

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

const readMethod = peer.Method[readQuery, []Reading]("autoscale.read")

type readQuery struct {
	Group string        `codec:"group"`
	Job   structs.JobID `codec:"job"`
}

// The values of the label of changes.
const (
	grew       = "grow"
	shrank     = "shrink"
	rightsized = "rightsize"
)

// Service is one server's part: it decides for the shards that it leads, and says what their loads are.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC
	usage    *usage.Service
	changes  *prometheus.CounterVec
}

// NewService returns a Service that answers other servers' calls.
func NewService(replicas *replica.Set, rpc *peer.RPC, tracking *usage.Service, registerer prometheus.Registerer) *Service {
	s := &Service{replicas: replicas, rpc: rpc, usage: tracking, changes: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "twine_autoscale_changes_total", Help: "Changes of jobs' counts and requests that this server has decided on.",
	}, []string{"change"})}
	for _, change := range []string{grew, shrank, rightsized} {
		s.changes.WithLabelValues(change)
	}
	readMethod.Handle(rpc, s.serveRead)
	return s
}

// Run decides for a shard for one term of its leadership, until ctx ends.
func (s *Service) Run(ctx context.Context, term uint64, held *replica.Shard) {
	var planner Planner

	for range pace.Every(ctx, Interval) {
		var state *shard.State
		var survey Survey
		look := func(seen *shard.State, tracker *usage.Tracker) {
			state, survey = seen, SurveyOf(seen, tracker, time.Now())
		}
		if s.usage.With(held.Name, look) != nil {
			continue
		}
		for _, command := range planner.Plan(s.replicas.Root.Store.State(), state, survey, time.Now()) {
			var changed bool
			if fsm.Commit(ctx, held, fsm.Origin{Term: term}, command, &changed) == nil && changed {
				s.changes.WithLabelValues(changeOf(state, command)).Inc()
			}
		}
	}
}

func changeOf(before *shard.State, command shard.Command) string {
	scaling, scales := command.(*shard.AutoscaleJob)
	if !scales {
		return rightsized
	}
	if _, job := before.Job(scaling.Job); scaling.Count < job.Count {
		return shrank
	}
	return grew
}

// Readings returns the load of a job as its shard's leader knows it, or none if it is not autoscaled there.
func (s *Service) Readings(ctx context.Context, id structs.JobID) ([]Reading, error) {
	held, err := s.replicas.ShardOf(id.Entitlement)
	if err != nil {
		return nil, err
	}
	return replica.AskLeader(ctx, s.rpc, held.Group, readMethod, readQuery{Group: held.Name, Job: id})
}

func (s *Service) serveRead(_ context.Context, query readQuery) (readings []Reading, err error) {
	err = s.usage.With(query.Group, func(state *shard.State, tracker *usage.Tracker) {
		if member, job := state.Job(query.Job); job != nil && job.Newest().Spec.Autoscale != nil {
			readings = Read(tracker, member, job, time.Now())
		}
	})
	return readings, err
}
