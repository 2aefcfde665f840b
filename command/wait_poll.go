package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

func waitFlags() []cli.Flag {
	return []cli.Flag{&cli.BoolFlag{Name: "detach", Usage: "Return once the change is committed"}, timeoutFlag(), jsonFlag()}
}

func timeoutFlag() cli.Flag {
	return &parsedFlag[time.Duration]{
		Name: "timeout", Usage: "Stop waiting after this `DURATION`, such as 5m, and exit with 3", Config: parseTimeout,
	}
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := parseDuration(text)
	if err == nil && timeout == 0 {
		err = errors.New("it must be more than 0; leave it out to wait to the end")
	}
	return timeout, err
}

// timeoutNeedsWait is for a command that waits only if it is told to.
func timeoutNeedsWait(ctx context.Context, cmd *cli.Command) (context.Context, error) {
	if cmd.IsSet("timeout") && !cmd.Bool("wait") {
		return ctx, usageErrorf("-timeout bounds the wait, so it needs -wait")
	}
	return ctx, nil
}

// timedOut is the cause with which a wait's context ends at its -timeout.
type timedOut time.Duration

func (t timedOut) Error() string { return "no answer within " + structs.Duration(t).String() }

// within returns the context of a wait with a -timeout, which is 0 for none.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
}

// stoppedWaiting is the error of a wait whose context has ended. The outlook says what goes on, and where to see it.
func stoppedWaiting(ctx context.Context, outlook string) error {
	if timeout, ok := errors.AsType[timedOut](context.Cause(ctx)); ok {
		return endedEarlyf("Stopped waiting after %s. %s", structs.Duration(timeout), outlook)
	}
	return endedEarlyf("Stopped waiting. %s", outlook)
}

// goesOn returns the usual outlook of a wait, with the command that shows the change.
func goesOn(command ...any) string {
	return fmt.Sprintf(`The change goes on; "twine %s" shows it.`, strings.TrimSpace(fmt.Sprintln(command...)))
}

func cannotFollow(err error) error {
	return fmt.Errorf("the change is committed, but cannot be followed: %w", err)
}

// errNoLeader stands in for an answer from a copy that may lag, and so be from before a change.
var errNoLeader = structs.Errorf(structs.CodeUnavailable, "the servers have no leader")

// isOutage reports whether a read may succeed if it is only tried again.
func isOutage(err error) bool {
	code := structs.CodeOf(err)
	return code == structs.CodeUnavailable || code == structs.CodeRateLimited
}

// look reads once how a change stands, and shows that. If the change has ended, the error is
// its result. If not, the error is that of a read.
type look func(ctx context.Context, progress *progress) (ended bool, err error)

// poll looks until a change has ended, also through the loss of servers, or until ctx does.
func poll(ctx context.Context, out *console, timeout time.Duration, outlook string, look look) (err error) {
	ctx, cancel := within(ctx, timeout)
	defer cancel()
	progress := newProgress(out, false)
	defer func() { progress.finish(err != nil) }()

	for rest := watchRest; ; rest = min(2*rest, refreshInterval) {
		switch ended, err := look(ctx, progress); {
		case ended:
			return err
		case ctx.Err() != nil:
		case isOutage(err):
			progress.show(nil, []reason{{kind: "outage", text: "still waiting, though " + err.Error()}})
		case err != nil:
			return cannotFollow(err)
		}

		if pauseFor(ctx, rest); ctx.Err() != nil {
			return stoppedWaiting(ctx, outlook)
		}
	}
}
