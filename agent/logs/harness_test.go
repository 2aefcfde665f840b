package logs

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// fixture is a store whose clock moves a millisecond each time that it is read.
type fixture struct {
	*Store
	t     *testing.T
	clock time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.Store = NewStore(t.TempDir(), func() time.Time {
		f.clock = f.clock.Add(time.Millisecond)
		return f.clock
	})
	return f
}

func web(index int, placement uint64, attempt int) peer.TaskRun {
	return peer.TaskRun{
		Task: structs.TaskID{Entitlement: "default", Job: "web", Index: index},
		Run:  structs.RunID{Placement: placement, Attempt: attempt},
	}
}

func (f *fixture) begin(run peer.TaskRun) *RunLog {
	return f.Begin(run.Task, run.Run, structs.MinLogSize)
}

// run writes a whole run's stdout.
func (f *fixture) run(run peer.TaskRun, output string) {
	log := f.begin(run)
	log.Stdout.Append([]byte(output))
	log.Close()
}

func (f *fixture) logDir(run peer.TaskRun) string { return filepath.Join(f.dir, FileName(run.Task)) }

func always(over bool) Over { return func(structs.TaskID, uint64) bool { return over } }

// read answers a call, and checks the marks on its batches. each, if not nil, sees every batch.
func (f *fixture) read(call peer.LogsCall, over Over, each func(peer.LogBatch)) (lines []structs.LogLine) {
	f.t.Helper()
	var caughtUp, done int
	err := Serve(f.t.Context(), f.dir, call, over, func(batch peer.LogBatch) error {
		if done > 0 || len(batch.Lines) > maxBatchLines {
			f.t.Errorf("got a batch of %d lines after %d marked done", len(batch.Lines), done)
		}
		if batch.CaughtUp {
			caughtUp++
		}
		if batch.Done {
			done++
		}
		if lines = append(lines, batch.Lines...); each != nil {
			each(batch)
		}
		return nil
	})

	if err != nil || caughtUp != 1 || done != 1 {
		f.t.Fatalf("got error %v, %d batches marked caught up and %d done", err, caughtUp, done)
	}
	return lines
}

func (f *fixture) all(runs ...peer.TaskRun) []structs.LogLine {
	f.t.Helper()
	return f.read(peer.LogsCall{Runs: runs}, always(true), nil)
}

func (f *fixture) tail(count int, runs ...peer.TaskRun) []structs.LogLine {
	f.t.Helper()
	return f.read(peer.LogsCall{Runs: runs, Tail: &count}, always(true), nil)
}

// want compares texts. A partial line ends in "+", and a problem is "!".
func want(t *testing.T, lines []structs.LogLine, texts ...string) {
	t.Helper()
	var got []string
	for _, line := range lines {
		switch {
		case line.Problem != "":
			got = append(got, "!")
		case line.Partial:
			got = append(got, line.Text+"+")
		default:
			got = append(got, line.Text)
		}
	}
	if !slices.Equal(got, texts) {
		t.Fatalf("got %.300q, want %.300q", got, texts)
	}
}

// numbered returns the lines from first to last, padded so that few fill a segment.
func numbered(first, last int) (output string, texts []string) {
	var all []byte
	for number := first; number <= last; number++ {
		texts = append(texts, fmt.Sprintf("%0100d", number))
		all = fmt.Appendln(all, texts[len(texts)-1])
	}
	return string(all), texts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
