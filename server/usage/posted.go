package usage

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const postMethod = peer.Method[posting, bool]("usage.post")

type posting struct {
	Group  string        `codec:"group"`
	Job    structs.JobID `codec:"job"`
	Metric string        `codec:"metric"`
	Value  float64       `codec:"value"`
}

// Posted is the newest value of a metric that comes through the API.
type Posted struct {
	Value float64
	At    time.Time
}

// Post takes a value, unless the job has no such metric.
func (t *Tracker) Post(state *shard.State, id structs.JobID, name string, posted Posted) {
	if _, job := state.Job(id); job != nil && job.Newest().Spec.Autoscale.Metric(name) != nil {
		t.track(id, job).posted[name] = posted
	}
}

// Posted returns the zero value if there has been none.
func (t *Tracker) Posted(id structs.JobID, name string) Posted {
	if job := t.jobs[id]; job != nil {
		return job.posted[name]
	}
	return Posted{}
}

// Post brings the value of a job's metric to the leader of its shard. It is not logged, so the next leader waits for the next.
func (s *Service) Post(ctx context.Context, id structs.JobID, metric string, value float64) error {
	if !structs.CredibleMetric(value) {
		s.ignored.Inc()
		refusal := structs.Errorf(structs.CodeInvalid, "the value is %v; it must be from 0 to %v", value, structs.MaxMetricValue)
		refusal.Field = "value"
		return refusal
	}

	held, err := s.replicas.ShardOf(id.Entitlement)
	if err == nil {
		_, err = replica.AskLeader(ctx, s.rpc, held.Group, postMethod, posting{Group: held.Name, Job: id, Metric: metric, Value: value})
	}
	return err
}

func (s *Service) servePost(_ context.Context, call posting) (bool, error) {
	return true, s.With(call.Group, func(state *shard.State, tracker *Tracker) {
		s.heard.Inc()
		tracker.Post(state, call.Job, call.Metric, Posted{Value: call.Value, At: time.Now()})
	})
}
