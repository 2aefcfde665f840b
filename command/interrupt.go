package command

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"
)

// untilInterrupted ends the context at Ctrl-C, so that a command can say where things stand.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)

	// A second Ctrl-C ends a command that is stuck writing.
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// untilStopped ends the context at a signal that asks the process to end, also when its terminal has gone.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup it is.
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

// interruptible has Ctrl-C end an action's context, and not the process. The action must not wait for input.
func interruptible(action cli.ActionFunc) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		return action(ctx, cmd)
	}
}

// explainWrite says of a write that Ctrl-C has cut short that its outcome is unknown.
func explainWrite(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return endedEarlyf("Interrupted before a server answered. The change may or may not have been made.")
	}
	return err
}

func pauseFor(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
