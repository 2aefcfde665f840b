package driver

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// execKillPatience is how long Exec waits for what it has killed. Whatever is left stays in the sandbox.
const execKillPatience = time.Second

// Exec runs a short command beside the sandbox's other processes, and returns the
// first maxOutput bytes of its output. When it exits or ctx ends, it and its
// children are killed. The status is nil if it was ctx that ended it.
func (s *Sandbox) Exec(ctx context.Context, command Command, maxOutput int) (*Status, []byte, error) {
	reader, writer, err := outputPipe(command.User)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = reader.Close() }()

	mark := s.nextMark()
	command.Stdout, command.Stderr = writer, writer
	process, err := s.spawn(ctx, command, mark)
	_ = writer.Close()
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}

	// The next supervisor would not know of the command, so one that hangs would stay for as long as its task.
	var tether Tether
	defer tether.Cut()
	if err := tether.HoldLeader(process); err != nil {
		s.killFamily(process, mark)
		return nil, nil, err
	}

	output := make(chan []byte, 1)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(reader, int64(maxOutput)))
		_, _ = io.Copy(io.Discard, reader)
		output <- start
	}()

	var status *Status
	select {
	case <-process.Done():
		status = process.Status(0)
	case <-ctx.Done():
	}

	s.killFamily(process, mark)

	// A child that got away may hold the pipe open for ever.
	_ = reader.SetReadDeadline(time.Now().Add(execKillPatience))
	return status, <-output, nil
}

// outputPipe belongs to user, who could not otherwise open it again as /dev/stdout.
func outputPipe(user *User) (reader, writer *os.File, err error) {
	if reader, writer, err = os.Pipe(); err != nil || user == nil {
		return reader, writer, err
	}
	if err := writer.Chown(int(user.UID), int(user.GID)); err != nil {
		return nil, nil, errors.Join(err, reader.Close(), writer.Close())
	}
	return reader, writer, nil
}

func (s *Sandbox) nextMark() uint64 {
	return s.family.marks.first + 1 + s.execs.Add(1)%(marksPerSandbox-1)
}

func (s *Sandbox) killFamily(leader *Process, mark uint64) {
	own := &family{marks: markRange{first: mark, last: mark}}
	own.addLeader(leader.Identity)

	list := allProcesses
	if s.group != nil {
		list = s.group.Members
	}

	for delay := time.Millisecond; delay < execKillPatience; delay *= 2 {
		members, err := own.members(list)
		if err == nil && len(members) == 0 {
			break
		}
		_ = signalAll(members, unix.SIGKILL)
		time.Sleep(delay)
	}
	s.host.reaper.reap()
}
