package logs

import (
	"container/heap"
	"context"
	"errors"
	"io"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// MaxRuns bounds the runs of one call.
const MaxRuns = 10_000

const (
	maxBatchLines = 500
	maxBatchBytes = 64 << 10

	// readBudgetBytes is shared among a call's runs, within the bounds of one chunk.
	readBudgetBytes = 2 << 20
	minChunkBytes   = 1 << 10
	maxChunkBytes   = 64 << 10

	// A follower looks less often the more logs it has to look at.
	followInterval       = 50 * time.Millisecond
	followIntervalPerRun = time.Millisecond
)

// Over reports whether a placement will write no more: its runs have ended and no
// other will start, or the machine does not have it. Serve asks often, from its
// caller's goroutine.
type Over func(task structs.TaskID, placement uint64) bool

// Serve answers call from the logs in dir. It hands batches to send, which may
// block and may keep them, and returns nil after the one marked Done. It returns
// early with send's error or ctx's. A log that cannot be read is a Problem line.
func Serve(ctx context.Context, dir string, call peer.LogsCall, over Over, send func(peer.LogBatch) error) error {
	if len(call.Runs) > MaxRuns {
		return structs.Errorf(structs.CodeTooLarge, "cannot read the logs of %d runs at once; the limit is %d",
			len(call.Runs), MaxRuns)
	}
	if call.Tail != nil && *call.Tail < 0 {
		return structs.Errorf(structs.CodeInvalid, "tail is %d; it must be 0 or more", *call.Tail)
	}

	answer := &answer{cursors: cursorsFor(dir, call), over: over, send: send}
	if err := answer.past(ctx, call.Tail); err != nil {
		return err
	}
	answer.batch.CaughtUp, answer.batch.Done = true, !call.Follow
	if err := answer.flush(); err != nil || !call.Follow {
		return err
	}
	return answer.follow(ctx)
}

func cursorsFor(dir string, call peer.LogsCall) []*cursor {
	chunkBytes := min(max(readBudgetBytes/max(len(call.Runs), 1), minChunkBytes), maxChunkBytes)

	var cursors []*cursor
	known := map[peer.TaskRun]bool{}
	newest := map[peer.TaskRun]*cursor{}
	for _, run := range call.Runs {
		if known[run] {
			continue
		}
		known[run] = true
		added := newCursor(dir, run.Task, run.Run, chunkBytes)
		cursors = append(cursors, added)

		placement := peer.TaskRun{Task: run.Task, Run: structs.RunID{Placement: run.Run.Placement}}
		if other := newest[placement]; other == nil || other.run.Attempt < run.Run.Attempt {
			newest[placement] = added
		}
	}

	// One cursor for each placement takes its later attempts, so no line comes twice.
	for _, cursor := range newest {
		cursor.laterAttempts = call.Follow
	}
	return cursors
}

// answer is the state of one call.
type answer struct {
	cursors []*cursor
	over    Over
	send    func(peer.LogBatch) error

	batch      peer.LogBatch
	batchBytes int
}

func (a *answer) past(ctx context.Context, tail *int) error {
	// Asked before reading: a run that comes and goes meanwhile has not lost its logs.
	wasOver := make([]bool, len(a.cursors))
	for i, cursor := range a.cursors {
		if err := ctx.Err(); err != nil {
			return err
		}
		wasOver[i] = a.over(cursor.task, cursor.run.Placement)

		err := cursor.look()
		if err == nil && tail != nil {
			err = cursor.seekTail(*tail)
		}
		a.check(cursor, err)
	}
	if err := a.merge(ctx); err != nil {
		return err
	}

	for i, cursor := range a.cursors {
		if cursor.failed || cursor.seen || !cursor.superseded && !wasOver[i] {
			continue
		}
		if err := a.add(cursor.problem("the logs of this run are no longer on its machine")); err != nil {
			return err
		}
	}
	return nil
}

func (a *answer) follow(ctx context.Context) error {
	for {
		// Asked before reading, so that a placement's last lines are not missed.
		var going []*cursor
		for _, cursor := range a.cursors {
			if cursor.failed {
				continue
			}
			if !a.over(cursor.task, cursor.run.Placement) {
				going = append(going, cursor)
			}
			a.check(cursor, cursor.look())
		}
		if err := a.merge(ctx); err != nil {
			return err
		}

		a.cursors = going
		if a.batch.Done = len(going) == 0; a.batch.Done {
			return a.flush()
		}
		if len(a.batch.Lines) > 0 {
			if err := a.flush(); err != nil {
				return err
			}
		}

		select {
		case <-time.After(followInterval + time.Duration(len(going))*followIntervalPerRun):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// merge sends what the cursors can see, in order of time. It holds one line of each.
func (a *answer) merge(ctx context.Context) error {
	var heads headHeap
	for order, cursor := range a.cursors {
		if line, ok := a.next(cursor); ok {
			heads = append(heads, head{line: line, cursor: cursor, order: order})
		}
	}
	heap.Init(&heads)

	for len(heads) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.add(heads[0].line); err != nil {
			return err
		}

		if line, ok := a.next(heads[0].cursor); ok {
			heads[0].line = line
			heap.Fix(&heads, 0)
		} else {
			heap.Pop(&heads)
		}
	}
	return nil
}

func (a *answer) next(cursor *cursor) (structs.LogLine, bool) {
	if cursor.failed {
		return structs.LogLine{}, false
	}
	line, err := cursor.next()
	if !errors.Is(err, io.EOF) {
		a.check(cursor, err)
	}
	return line, err == nil
}

// check gives up on a log that cannot be read, and says so. The others go on.
func (a *answer) check(cursor *cursor, err error) {
	if err != nil {
		cursor.failed = true
		a.batch.Lines = append(a.batch.Lines, cursor.problem("cannot read the logs: %v", err))
	}
}

func (a *answer) add(line structs.LogLine) error {
	a.batch.Lines = append(a.batch.Lines, line)
	a.batchBytes += len(line.Text)
	if len(a.batch.Lines) < maxBatchLines && a.batchBytes < maxBatchBytes {
		return nil
	}
	return a.flush()
}

func (a *answer) flush() error {
	batch := a.batch
	a.batch, a.batchBytes = peer.LogBatch{}, 0
	return a.send(batch)
}
