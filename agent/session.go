package agent

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// The bounds on sessions that are open at once. That of a task keeps its users from taking all of a machine's.
const (
	maxSessions       = 1024
	maxSessionsOfTask = 128
)

// sessions carries users' sessions between a server and the supervisor.
type sessions struct {
	supervisor *supervisor.Client
	logger     hclog.Logger

	mutex  sync.Mutex
	total  int
	ofTask map[structs.TaskID]int
}

func newSessions(client *supervisor.Client, logger hclog.Logger) *sessions {
	return &sessions{supervisor: client, logger: logger, ofTask: map[structs.TaskID]int{}}
}

// serve returns when the session is over, or either end has gone. The server is yet to be told of its error.
func (s *sessions) serve(ctx context.Context, call peer.SessionCall, server structs.SessionLink) error {
	if err := s.admit(call.Run.Task); err != nil {
		return err
	}
	defer s.release(call.Run.Task)

	key := supervisor.Key(call.Run)
	if call.Exec != nil {
		s.logger.Info("a user runs a command in a task", "run", key.String(), "token", call.TokenName)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	task, err := s.supervisor.Visit(ctx, supervisor.Visit{Key: key, Exec: call.Exec, Port: call.Port})
	if err != nil {
		return structs.Errorf(structs.CodeUnavailable, "the machine's supervisor cannot be reached: %v", err)
	}

	go func() {
		defer cancel()
		// Input that comes too late is dropped, so that the last output still gets out.
		for message, err := server.Receive(); err == nil; message, err = server.Receive() {
			_ = task.Send(message)
		}
	}()

	for {
		message, err := task.Receive()
		if err != nil {
			return structs.Errorf(structs.CodeUnavailable, "the machine's supervisor has ended the session")
		}
		if err := server.Send(message); err != nil || message.IsLast() {
			return err
		}
	}
}

func (s *sessions) admit(task structs.TaskID) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	switch {
	case s.ofTask[task] >= maxSessionsOfTask:
		return structs.Errorf(structs.CodeUnavailable, "%s has %d commands and connections open, which is its limit", task, maxSessionsOfTask)
	case s.total >= maxSessions:
		return structs.Errorf(structs.CodeUnavailable, "its machine has %d commands and connections open, which is its limit", maxSessions)
	}
	s.total++
	s.ofTask[task]++
	return nil
}

func (s *sessions) release(task structs.TaskID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	s.total--
	if s.ofTask[task]--; s.ofTask[task] == 0 {
		delete(s.ofTask, task)
	}
}
