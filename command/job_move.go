package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobMoveCommand() *cli.Command {
	return &cli.Command{
		Name:      "move",
		Usage:     "Roll a job into another entitlement, within its disruption budget",
		ArgsUsage: "JOB",
		Description: describe("The same command resumes a move that has halted. Moving the job back reverses it.",
			"twine job move web -to search", "twine job move search/web -to default"),
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "The `ENTITLEMENT` that is to have the job"},
			&cli.BoolFlag{Name: "force", Usage: "Go on even if the job would not fit there"},
		}, waitFlags()...),
		Before: checkWaitFlags,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.String("to") == "" {
				return usageErrorf("-to is missing: name the entitlement that is to have the job")
			}
			if err := structs.ValidateName("entitlement", cmd.String("to")); err != nil {
				return usageErrorf("-to: %w", err)
			}

			ctx, stop := untilInterrupted(ctx)
			defer stop()
			return onJob(moveJob)(ctx, cmd)
		},
	}
}

func moveJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	request := structs.MoveJobRequest{To: cmd.String("to"), Force: cmd.Bool("force")}
	change, err := client.MoveJob(ctx, id, request, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	if out.json {
		if err := out.printJSON(change); err != nil {
			return err
		}
	}
	out.say("%s: moving to %s", change.JobID, request.To)
	reportWarnings(out, change)
	out.say("Set entitlement = %q in the job's file, or running that will make a second job.", request.To)

	options := waitOptionsOf(cmd)
	if options.detach {
		return nil
	}
	wait := &moveWait{
		watcher: watcher{client: client}, progress: newProgress(out, false),
		change: change, to: structs.JobID{Entitlement: request.To, Name: id.Name},
	}
	return wait.await(ctx, out, options)
}

// moveWait follows a move until the job has left, and then the rollout where it has arrived.
type moveWait struct {
	watcher

	progress *progress
	change   structs.JobChange
	to       structs.JobID
}

func (w *moveWait) await(ctx context.Context, out *console, options waitOptions) error {
	waiting := ctx
	if options.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, options.timeout)
		defer cancel()
	}

	arrived, err := w.follow(waiting)
	w.progress.finish(err != nil)

	outlook := fmt.Sprintf(`The move goes on; "twine job status %s" shows it.`, w.change.JobID)
	switch {
	case err != nil && ctx.Err() != nil:
		return endedEarlyf("Stopped waiting. %s", outlook)
	case err != nil && waiting.Err() != nil:
		return endedEarlyf("Stopped waiting after %v. %s", options.timeout, outlook)
	case err != nil:
		return err
	}

	out.say("%s: moved to %s", w.change.JobID, w.to)
	if arrived.State == structs.JobFailed {
		return nil // The move has run nothing, so it is not the move that failed.
	}
	if deadline, bounded := waiting.Deadline(); bounded {
		options.spent = options.timeout - max(time.Until(deadline), time.Nanosecond)
	}
	return await(ctx, w.client, out, []structs.JobChange{{JobID: w.to, Revision: arrived.Rollout.Revision}}, options)
}

// follow returns the job once it is only in its new entitlement.
func (w *moveWait) follow(ctx context.Context) (*structs.JobStatus, error) {
	for {
		// The giver goes last, so it is read first.
		giver, err := w.read(ctx, w.change.JobID)
		var taker *structs.JobStatus
		if err == nil {
			taker, err = w.read(ctx, w.to)
		}

		switch {
		case structs.CodeOf(err) == structs.CodeUnavailable:
			w.progress.show(nil, []reason{{kind: "outage", text: "still waiting, though " + err.Error()}})
		case err != nil:
			return nil, fmt.Errorf("the move is committed, but cannot be followed: %w", err)
		case giver == nil && taker == nil:
			return nil, fmt.Errorf("%s was deleted before the move had ended", w.change.JobID)
		case giver == nil:
			return taker, nil
		case giver.Move == nil || giver.Move.To != w.to.Entitlement:
			return nil, fmt.Errorf(`%s stays: the move was turned back or could not begin, and "twine events -type job" says which`,
				w.change.JobID)
		case giver.Rollout.State == structs.RolloutHalted:
			return nil, w.explainHalt(ctx, giver)
		default:
			w.show(giver, taker)
		}

		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(refreshInterval):
		}
	}
}

// read returns nil for a job that does not exist. A stale answer may predate the move, so it counts as none.
func (w *moveWait) read(ctx context.Context, id structs.JobID) (*structs.JobStatus, error) {
	switch u, _ := w.readJob(ctx, id, ""); {
	case u.err != nil:
		return nil, u.err
	case u.sightings[0].stale:
		return nil, structs.Errorf(structs.CodeUnavailable, "the servers have no leader")
	default:
		return u.sightings[0].status, nil
	}
}

func (w *moveWait) show(giver, taker *structs.JobStatus) {
	headline := fmt.Sprintf("%s: %d of %d moved", w.change.JobID, giver.Move.Moved, giver.Move.Count)
	if giver.Type == structs.JobBatch {
		headline += fmt.Sprintf(", %d finishing where they run", giver.Placed)
	} else if taker != nil {
		headline += fmt.Sprintf(", %d healthy in %s", taker.Healthy, taker.Entitlement)
	}

	var reasons []reason
	for _, half := range []*structs.JobStatus{taker, giver} {
		if half == nil {
			continue
		}
		for _, r := range reasonsOf(half) {
			prefix := half.Entitlement + "/" + half.Name + ": "
			r.kind, r.text, r.stage = prefix+r.kind, prefix+r.text, giver.Move.Moved
			reasons = append(reasons, r)
		}
	}
	w.progress.show([]string{headline}, reasons)
}

func (w *moveWait) explainHalt(ctx context.Context, giver *structs.JobStatus) error {
	from := w.change.JobID
	lines := []string{fmt.Sprintf("%s: the move halted with %d of %d moved: %s",
		from, giver.Move.Moved, giver.Move.Count, giver.Rollout.Reason)}
	for _, line := range explainTasks(findCulprits(ctx, w.client, w.to), time.Now()) {
		lines = append(lines, "  "+line)
	}
	lines = append(lines, fmt.Sprintf(`"twine job move %s -to %s" tries again, and "twine job move %s -to %s" turns back.`,
		from, w.to.Entitlement, w.to, from.Entitlement))

	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return errors.New(strings.Join(lines, "\n"))
}

// describeMove is a line of the status of one half of a job, or "" for a whole job.
func describeMove(job structs.JobSummary) string {
	move := job.Move
	if move == nil {
		return ""
	}

	other := move.To
	if other == job.Entitlement {
		other = move.From
	}
	return fmt.Sprintf("from %s to %s, %d of %d moved; the other tasks are in %s/%s",
		move.From, move.To, move.Moved, move.Count, other, job.Name)
}
