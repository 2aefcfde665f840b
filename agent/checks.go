package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/twine/twine/agent/check"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

func (l *loop) watch(ctx context.Context, watch reconcile.Watch) {
	ctx, cancel := context.WithCancel(ctx)
	l.watches[watch.Key] = cancel

	if len(watch.Spec.Templates) > 0 {
		l.probing.Go(func() { l.keepTemplates(ctx, watch) })
	}

	target := check.Target{
		Host:      l.config.taskAddress().String(),
		Ports:     watch.PortsByName(),
		StartedAt: watch.StartedAt,
		Exec: func(ctx context.Context, command []string, timeout time.Duration) (int, string, error) {
			return verdictOf(l.supervisor.Exec(ctx, supervisor.Key(watch.Key), command, timeout))
		},
	}

	for i, spec := range watch.Spec.Checks {
		l.probing.Go(func() {
			check.Watch(ctx, spec, target, func(failure error) {
				result := reconcile.Checked{Key: watch.Key, Check: i}
				if failure != nil {
					result.Failure = failure.Error()
				}
				l.post(result)
			})
		})
	}
}

func (l *loop) unwatch(key reconcile.Key) {
	l.watches[key]()
	delete(l.watches, key)
}

// verdictOf keeps the supervisor's own troubles from counting against a task.
func verdictOf(result supervisor.ExecResult, err error) (int, string, error) {
	switch {
	case err != nil && structs.CodeOf(err) != structs.CodeInvalid:
		return 0, "", fmt.Errorf("%w: %w", check.ErrNoVerdict, err)
	case result.TimedOut:
		return 0, "", context.DeadlineExceeded
	}
	return result.Code, result.Output, err
}
