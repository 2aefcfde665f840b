package usage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

const (
	relayInterval = time.Second
	// maxRelayedRuns bounds one call, and maxReportRuns one report: a machine has its owner's tasks and the fleet's.
	maxRelayedRuns = 4000
	maxReportRuns  = 2 * fit.MaxTasks
)

const reportsMethod = peer.Method[reports, bool]("usage.reports")

type reports struct {
	Group   string             `codec:"group"`
	Reports []peer.UsageReport `codec:"reports"`

	runs int
}

// relay has the newest report of each machine whose stream this server holds, until it is passed on.
type relay struct {
	mutex   sync.Mutex
	waiting map[string]peer.UsageReport
}

// Report takes one from an agent that has proven which machine it is. It never waits.
func (s *Service) Report(report peer.UsageReport) {
	report.Runs = report.Runs[:min(len(report.Runs), maxReportRuns)]

	r := &s.relay
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.waiting == nil {
		r.waiting = map[string]peer.UsageReport{}
	}
	r.waiting[report.Machine] = report
}

func (r *relay) take() map[string]peer.UsageReport {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	waiting := r.waiting
	r.waiting = nil
	return waiting
}

// Relay brings reports to their leaders, until ctx ends. One that does not arrive is not sent again, since a newer one soon is.
func (s *Service) Relay(ctx context.Context) {
	for range pace.Every(ctx, relayInterval) {
		var sending sync.WaitGroup
		for _, call := range s.sort(s.relay.take()) {
			sending.Go(func() { _, _ = replica.AskLeader(ctx, s.rpc, s.replicas.Group(call.Group), reportsMethod, *call) })
		}
		sending.Wait()
	}
}

// sort puts each report into a call to its machine's shard and, if it has a fleet task, into one to root.
func (s *Service) sort(waiting map[string]peer.UsageReport) (calls []*reports) {
	pool, fleet, filling := s.replicas.Root.Store.State(), s.replicas.Fleet.Store.State(), map[string]*reports{}
	add := func(group string, report peer.UsageReport) {
		call := filling[group]
		if call == nil || call.runs+len(report.Runs) > maxRelayedRuns {
			call = &reports{Group: group}
			filling[group], calls = call, append(calls, call)
		}
		call.Reports, call.runs = append(call.Reports, report), call.runs+len(report.Runs)
	}
	ofFleet := func(run peer.RunUsage) bool {
		_, job := fleet.Job(run.Task.JobID())
		return job != nil
	}

	for machine, report := range waiting {
		if group := pool.GroupOf(pool.Machines.Get(machine)); group != root.Group {
			add(group, report)
		}
		if slices.ContainsFunc(report.Runs, ofFleet) {
			add(root.Group, report)
		}
	}
	return calls
}

func (s *Service) serveReports(_ context.Context, call reports) (bool, error) {
	return true, s.With(call.Group, func(state *shard.State, tracker *Tracker) {
		now := time.Now()
		for _, report := range call.Reports {
			s.heard.Add(float64(len(report.Runs)))
			s.ignored.Add(float64(tracker.Hear(state, report, now)))
		}
	})
}
