package agent

import (
	"context"
	"encoding/json"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
)

// runMeta is what the supervisor keeps of a run for the agent's next start.
type runMeta struct {
	reconcile.Holding

	// CA is what a run with an API identity was told to trust.
	CA string `json:"ca,omitempty"`
}

// eventsOf puts the supervisor's news into the reconciler's words.
func (l *loop) eventsOf(update supervisor.Update) []reconcile.Event {
	l.load.hear(update)
	l.guard.hear(update)
	l.noteAuthorities(update)
	if !update.Whole {
		events := make([]reconcile.Event, len(update.Runs))
		for i, state := range update.Runs {
			events[i] = reconcile.RunChanged{Run: runOf(state)}
			if state.Exit != nil {
				l.config.Logger.Info("a run has ended", "run", state.Key().String(), "how", state.Exit.Message)
			}
		}
		return events
	}

	if info := l.supervisor.Info(); info.PID != l.supervisorPID {
		l.supervisorPID = info.PID
		for _, warning := range info.Warnings {
			l.config.Logger.Warn(warning)
		}
	}

	var listed reconcile.RunsListed
	for _, state := range update.Runs {
		listed.Runs = append(listed.Runs, runOf(state))
	}
	return []reconcile.Event{listed}
}

func runOf(state supervisor.RunState) reconcile.Run {
	run := reconcile.Run{
		Key:         reconcile.Key(state.Key()),
		EarlierBoot: state.EarlierBoot,
		PID:         state.PID,
		StartedAt:   state.StartedAt,
		Step:        state.Step,
		Stopping:    state.Phase == supervisor.PhaseStopping,
		Unkillable:  state.Unkillable,
		Suspended:   state.Suspended,
		Exit:        state.Exit,
	}
	// A run whose holding cannot be read is still supervised, and holds only its task's id.
	_ = json.Unmarshal(state.Meta, &run.Holding)
	return run
}

// supervise hands a step's calls to the supervisor, without waiting for them.
func (l *loop) supervise(effects reconcile.Effects) {
	for _, stop := range effects.Stop {
		l.call("stop", stop.Key, func(ctx context.Context) error {
			return l.supervisor.Stop(ctx, supervisor.Key(stop.Key), stop.Cause, stop.Message)
		})
	}

	for _, launch := range effects.Start {
		l.call("start", launch.Key, func(ctx context.Context) error {
			err := l.start(ctx, launch)
			if err != nil && ctx.Err() == nil {
				l.post(reconcile.StartFailed{Key: launch.Key, Message: err.Error()})
			}
			return err
		})
	}

	for _, change := range effects.Suspend {
		l.call(map[bool]string{true: "suspend", false: "resume"}[change.Suspended], change.Key, func(ctx context.Context) error {
			return l.supervisor.Suspend(ctx, supervisor.Key(change.Key), change.Suspended)
		})
	}

	for _, key := range effects.Forget {
		l.call("forget", key, func(ctx context.Context) error { return l.supervisor.Forget(ctx, supervisor.Key(key)) })
	}
	for _, key := range effects.Remove {
		l.call("remove", key, func(ctx context.Context) error {
			return l.supervisor.RemovePlacement(ctx, key.Task, key.Run.Placement)
		})
	}
}

func (l *loop) call(verb string, key reconcile.Key, do func(context.Context) error) {
	l.calls.add(verb, key, func(ctx context.Context) {
		if err := do(ctx); err != nil && ctx.Err() == nil {
			l.config.Logger.Warn("cannot "+verb+" a run", "run", supervisor.Key(key).String(), "error", err)
		}
	})
}
