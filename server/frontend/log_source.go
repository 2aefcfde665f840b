package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	// pastTimeout bounds an agent's silence while it reads past lines.
	pastTimeout = 30 * time.Second
	followRetry = time.Second
)

// liveLines is new lines from a source, or word that it has ended.
type liveLines struct {
	lines []structs.LogLine
	ended *logSource
}

// logSource reads some runs' logs from one machine. When following, it outlasts a
// restart of the agent, and repeats no line.
type logSource struct {
	request *logRequest
	machine string
	call    peer.LogsCall

	// past is closed once the past lines have been sent.
	past     chan []structs.LogLine
	caughtUp bool
	// tailedAt is when the first connection that got through the past lines was opened.
	tailedAt time.Time
	marks    map[int]*logMark
}

// logMark is how far one task's lines have been passed on. Several lines may share a time.
type logMark struct {
	time time.Time
	// passed counts the lines with that time that were passed on, and seen those met on this connection.
	passed, seen int
}

func newLogSource(request *logRequest, machine string, call peer.LogsCall) *logSource {
	source := &logSource{
		request: request, machine: machine, call: call,
		past: make(chan []structs.LogLine, 1), marks: map[int]*logMark{},
	}
	for _, run := range call.Runs {
		source.marks[run.Task.Index] = &logMark{}
	}
	return source
}

func (s *logSource) run(ctx context.Context) {
	for {
		err := s.read(ctx)
		if err == nil || ctx.Err() != nil {
			break
		}
		if !s.call.Follow || errors.Is(err, errMachineDown) || errors.Is(err, errRemoved) || errors.Is(err, errSimulated) {
			s.send(ctx, s.problems(err))
			break
		}

		s.catchUp() // The other machines' lines must not wait for this one.
		sleep(ctx, followRetry)
	}

	s.catchUp()
	select {
	case s.request.live <- liveLines{ended: s}:
	case <-ctx.Done():
	}
}

// read passes on the lines of one connection.
func (s *logSource) read(ctx context.Context) error {
	if err := s.request.unreachable(s.machine); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.watchMachine(ctx, cancel)

	began := time.Now()
	s.rewind()
	conn, err := s.request.Agents.Call(ctx, s.machine, peer.Call{Logs: &s.call})
	if err != nil {
		return err
	}

	for timeout := pastTimeout; ; {
		var batch peer.LogBatch
		if err := conn.Receive(&batch, timeout); err != nil {
			return fmt.Errorf("the connection to its agent broke: %w", err)
		}

		s.send(ctx, slices.DeleteFunc(batch.Lines, s.unwanted))
		if batch.Done {
			return nil
		}
		if batch.CaughtUp {
			s.catchUp()
			s.tailedAt, timeout = cmp.Or(s.tailedAt, began), 0
		}
	}
}

// watchMachine ends a connection to a machine that has died, which would otherwise only fall silent.
func (s *logSource) watchMachine(ctx context.Context, end func()) {
	for sleep(ctx, followRetry) {
		if s.request.unreachable(s.machine) != nil {
			end()
		}
	}
}

// rewind prepares a connection. One that follows a broken one reads everything, and
// leaves out what has been passed on or was older than the first one's tail.
func (s *logSource) rewind() {
	tailed := s.call.Tail != nil && !s.tailedAt.IsZero()
	if tailed {
		s.call.Tail = nil
	}

	for _, mark := range s.marks {
		mark.seen = 0
		if tailed && mark.time.IsZero() {
			mark.time = s.tailedAt
		}
	}
}

// unwanted reports whether a line has been passed on before, or is of a task that was not asked for.
func (s *logSource) unwanted(line structs.LogLine) bool {
	mark := s.marks[line.Index]
	switch {
	case mark == nil:
		return true
	case line.Problem != "":
		return false
	case line.Time.Before(mark.time):
		return mark.seen == 0 // Once past the mark, an older time only means that the clock was set back.
	case line.Time.After(mark.time):
		*mark = logMark{time: line.Time}
	}

	mark.seen++
	repeated := mark.seen <= mark.passed
	mark.passed = max(mark.passed, mark.seen)
	return repeated
}

func (s *logSource) problems(err error) []structs.LogLine {
	problem := fmt.Sprintf("cannot read the logs on machine %s: %v", s.request.machineName(s.machine), err)

	var lines []structs.LogLine
	for _, run := range s.call.Runs {
		lines = append(lines, structs.LogLine{Index: run.Task.Index, Run: run.Run, Problem: problem})
	}
	return lines
}

func (s *logSource) send(ctx context.Context, lines []structs.LogLine) {
	if len(lines) == 0 {
		return
	}

	past, live := s.past, s.request.live
	if s.caughtUp {
		past = nil
	} else {
		live = nil
	}

	select {
	case past <- lines:
	case live <- liveLines{lines: lines}:
	case <-ctx.Done():
	}
}

func (s *logSource) catchUp() {
	if !s.caughtUp {
		s.caughtUp = true
		close(s.past)
	}
}
