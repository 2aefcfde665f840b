package taskcontrol

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
)

// Loop calls the controllers of one shard's jobs.
type Loop struct {
	Store *shard.Store
	Log   fsm.Log
	// StateOf is the Caller's.
	StateOf func(entitlement string) *shard.State
	Phone   *Phone
	Metrics *Metrics
	Logger  hclog.Logger
}

type answered struct {
	call    *Call
	outcome Outcome
}

// Run calls and commits for one term of the shard's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	feed, core, answers := l.Store.Feed(ctx, Topics...), NewCaller(), make(chan answered, 1024)
	core.StateOf = l.StateOf

	var calling sync.WaitGroup
	defer calling.Wait()

	for ctx.Err() == nil {
		changes := feed.Take()
		state, now := l.Store.State(), time.Now()
		for range len(answers) {
			next := <-answers
			core.Answered(state, next.call, next.outcome, now)
		}
		core.Notice(state, changes)

		calls, consult := core.Next(state, now)
		for _, call := range calls {
			calling.Go(func() { l.call(ctx, call, answers, feed.Ready) })
		}

		ready, wake := feed.Ready, core.Wake()
		if consult != nil {
			err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, consult, nil)
			if err == nil {
				continue
			}
			l.Logger.Debug("controllers' answers were not committed", "error", err)
			core.Lost(consult)
			ready, wake = nil, time.Now().Add(pace.RetryPause)
		}

		pace.Wait(ctx, ready, wake)
	}
}

func (l *Loop) call(ctx context.Context, call *Call, answers chan<- answered, ready chan<- struct{}) {
	began := time.Now()
	outcome := l.Phone.Dial(ctx, call)

	result := "answered"
	if outcome.Err != nil {
		result = "failed"
	}
	l.Metrics.calls.WithLabelValues(result).Observe(time.Since(began).Seconds())

	select {
	case <-ctx.Done():
	case answers <- answered{call, outcome}:
		fsm.Signal(ready)
	}
}

// Metrics counts a server's calls to controllers.
type Metrics struct{ calls *prometheus.HistogramVec }

// NewMetrics registers the metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	return &Metrics{calls: promauto.With(registerer).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "twine_controller_call_seconds",
		Help:    "Time taken by one call to a job's controller.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"result"})}
}
