package shard

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// NoteSession adds the event that a token has entered a task, and changes nothing else.
type NoteSession struct {
	Job     structs.JobID `codec:"job"`
	Index   int           `codec:"index"`
	Machine string        `codec:"machine"`
	// Token is its name.
	Token string `codec:"token"`
	// Port is set for a connection, and Program for a command. Arguments are left out, since any viewer reads events.
	Port    int    `codec:"port,omitempty"`
	Program string `codec:"program,omitempty"`
}

// Kind implements fsm.Command.
func (*NoteSession) Kind() string { return "job.note_session" }

// Apply implements fsm.Command.
func (c *NoteSession) Apply(step *fsm.Step, s *State) (any, error) {
	task := structs.TaskID{Entitlement: c.Job.Entitlement, Job: c.Job.Name, Index: c.Index}
	event := structs.Event{Type: "task.entered", Job: task.Job, Index: &task.Index, Machine: c.Machine}
	event.Message = fmt.Sprintf("task %s on %s was entered by token %q, to run %q", task, c.Machine, c.Token, c.Program)
	if c.Port != 0 {
		event.Type = "task.forwarded"
		event.Message = fmt.Sprintf("task %s on %s had its port %d forwarded by token %q", task, c.Machine, c.Port, c.Token)
	}

	return write(step, s, task.Entitlement, func(tx *txn) (any, error) {
		tx.event(event)
		return nil, nil
	})
}
