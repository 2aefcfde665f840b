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
			&cli.StringFlag{Name: "to", Usage: "The `ENTITLEMENT` that is to have the job", Required: true},
			&cli.BoolFlag{Name: "force", Usage: "Go on even if the job would not fit there"},
		}, waitFlags()...),
		Action: interruptible(onJob(moveJob)),
	}
}

func moveJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	request := structs.MoveJobRequest{To: cmd.String("to"), Force: cmd.Bool("force")}
	change, err := client.MoveJob(ctx, id, request, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	if err := out.printJSONIfAsked(change); err != nil {
		return err
	}
	out.say("%s: moving to %s", change.JobID, request.To)
	reportWarnings(out, change)
	out.say("Set entitlement = %q in the job's file, or running that will make a second job.", request.To)

	options := waitOptionsOf(cmd)
	if options.detach {
		return nil
	}
	wait := &moveWait{
		watcher: watcher{client: client}, change: change, to: structs.JobID{Entitlement: request.To, Name: id.Name},
	}
	return wait.await(ctx, out, options)
}

// moveWait follows a move until the job has left, and then the rollout where it has arrived.
type moveWait struct {
	watcher

	change structs.JobChange
	to     structs.JobID
	// arrived is the job once it is only in its new entitlement.
	arrived *structs.JobStatus
}

func (w *moveWait) await(ctx context.Context, out *console, options waitOptions) error {
	// One timeout is for both waits.
	ctx, cancel := within(ctx, options.timeout)
	defer cancel()

	if err := poll(ctx, out, 0, goesOn("job status", w.change.JobID), w.look); err != nil {
		return err
	}

	out.say("%s: moved to %s", w.change.JobID, w.to)
	if w.arrived.State == structs.JobFailed {
		return nil // The move has run nothing, so it is not the move that failed.
	}
	return await(ctx, w.client, out, []structs.JobChange{{JobID: w.to, Revision: w.arrived.Rollout.Revision}}, waitOptions{})
}

func (w *moveWait) look(ctx context.Context, progress *progress) (ended bool, _ error) {
	// The giver goes last, so it is read first.
	giver, err := w.read(ctx, w.change.JobID)
	if err != nil {
		return false, err
	}
	taker, err := w.read(ctx, w.to)

	switch {
	case err != nil:
		return false, err
	case giver == nil && taker == nil:
		return true, fmt.Errorf("%s was deleted before the move had ended", w.change.JobID)
	case giver == nil:
		w.arrived = taker
		return true, nil
	case giver.Move == nil || giver.Move.To != w.to.Entitlement:
		return true, fmt.Errorf(`%s stays: the move was turned back or could not begin, and "twine events -type job" says which`, w.change.JobID)
	case giver.Rollout.State == structs.RolloutHalted:
		return true, w.explainHalt(ctx, giver)
	}
	w.show(progress, giver, taker)
	return false, nil
}

// read returns nil for a job that does not exist. A stale answer may predate the move, so it counts as none.
func (w *moveWait) read(ctx context.Context, id structs.JobID) (*structs.JobStatus, error) {
	switch u, _ := w.readJob(ctx, id, ""); {
	case u.err != nil:
		return nil, u.err
	case u.sightings[0].stale:
		return nil, errNoLeader
	default:
		return u.sightings[0].status, nil
	}
}

func (w *moveWait) show(progress *progress, giver, taker *structs.JobStatus) {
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
	progress.show([]string{headline}, reasons)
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
