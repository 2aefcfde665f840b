package logs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func TestRunsAreMergedByTime(t *testing.T) {
	f := newFixture(t)
	runs := []peer.TaskRun{web(2, 3, 0), web(0, 1, 0), web(1, 2, 0)}
	open := []*RunLog{f.begin(runs[0]), f.begin(runs[1]), f.begin(runs[2])}

	var texts []string
	for number := range 1200 {
		texts = append(texts, fmt.Sprint(number))
		open[number*number%7%3].Stdout.Append(fmt.Appendln(nil, number))
	}
	want(t, f.all(append(runs, runs[0])...), texts...)
}

func TestTailCountsLinesOfEachRun(t *testing.T) {
	f, first, second := newFixture(t), web(0, 1, 0), web(0, 1, 1)
	output, texts := numbered(1, 300)
	f.run(first, output)
	log := f.begin(second)
	log.Stdout.Append([]byte("a\nb"))
	log.Stdout.Flush()
	log.Stdout.Append([]byte("c\nd"))
	log.Stdout.Flush()

	for count := range 302 {
		want(t, f.tail(count, first), texts[max(300-count, 0):]...)
	}
	want(t, f.tail(math.MaxInt, first), texts...)
	want(t, f.tail(0, second))
	want(t, f.tail(1, second), "d+")
	want(t, f.tail(2, second, first), texts[298], texts[299], "b+", "c", "d+")
}

func TestOnlyLostLogsAreAProblem(t *testing.T) {
	f, silent := newFixture(t), web(0, 2, 0)
	f.run(silent, "")
	going := func(run peer.TaskRun) []structs.LogLine {
		return f.read(peer.LogsCall{Runs: []peer.TaskRun{run}}, always(false), nil)
	}

	want(t, f.all(silent))
	want(t, f.tail(0, silent))
	want(t, going(web(0, 2, 1)))
	want(t, going(web(5, 9, 0)))

	want(t, going(web(0, 1, 0)), "!")
	want(t, f.all(web(5, 9, 0)), "!")
	want(t, f.tail(0, web(0, 1, 0)), "!")
}

func TestFollowCrossesRotationAndAttempts(t *testing.T) {
	f := newFixture(t)
	f.run(web(0, 1, 0), "previous\n")
	log := f.begin(web(0, 1, 1))
	log.Stdout.Append([]byte("old\npast\n"))
	output, texts := numbered(1, 200)

	over := false
	steps := []func(){
		func() { log.Stdout.Append([]byte(output)) },
		func() {
			log.Close()
			f.run(web(0, 2, 0), "another placement\n")
			f.run(web(0, 1, 2), "restarted\n")
		},
		func() { f.run(web(1, 5, 0), "late starter\n"); over = true },
	}
	call := peer.LogsCall{Runs: []peer.TaskRun{web(0, 1, 0), web(0, 1, 1), web(1, 5, 0)}, Tail: new(1), Follow: true}
	lines := f.read(call, func(structs.TaskID, uint64) bool { return over }, func(peer.LogBatch) {
		if len(steps) > 0 {
			steps[0]()
			steps = steps[1:]
		}
	})

	want(t, lines, slices.Concat([]string{"previous", "past"}, texts, []string{"restarted", "late starter"})...)
}

func TestFollowerThatFallsBehindIsTold(t *testing.T) {
	f, run := newFixture(t), web(0, 1, 0)
	log := f.begin(run)
	log.Stdout.Append([]byte("first\n"))
	output, texts := numbered(1, 2000)

	call := peer.LogsCall{Runs: []peer.TaskRun{run}, Follow: true}
	lines := f.read(call, always(true), func(batch peer.LogBatch) {
		if batch.CaughtUp {
			log.Stdout.Append([]byte(output))
		}
	})
	want(t, lines, append([]string{"first", "!"}, texts[len(texts)-len(f.all(run)):]...)...)
}

func TestServeEndsEarly(t *testing.T) {
	dir, follow := t.TempDir(), peer.LogsCall{Runs: []peer.TaskRun{web(0, 1, 0)}, Follow: true}
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := errors.New("hung up")
	hangUp := func(peer.LogBatch) error { return hungUp }

	if err := Serve(ctx, dir, follow, always(false), hangUp); !errors.Is(err, hungUp) {
		t.Errorf("got %v, want the sender's error", err)
	}
	err := Serve(ctx, dir, follow, always(false), func(peer.LogBatch) error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}

	for code, call := range map[structs.Code]peer.LogsCall{
		structs.CodeInvalid:  {Tail: new(-1)},
		structs.CodeTooLarge: {Runs: make([]peer.TaskRun, MaxRuns+1)},
	} {
		if err := Serve(t.Context(), dir, call, always(true), hangUp); structs.CodeOf(err) != code {
			t.Errorf("got %v, want code %s", err, code)
		}
	}
}
