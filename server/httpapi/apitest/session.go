package apitest

import (
	"context"
	"slices"

	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// FindSession implements httpapi.Tasks. Every session gives its input back, and a command exits with the number of its words.
func (b *Backend) FindSession(
	_ structs.Identity, id structs.JobID, _ structs.SessionQuery, connection bool,
) (structs.SessionTarget, httpapi.Opener, error) {
	target := structs.SessionTarget{Machine: "m1", Run: structs.RunID{Placement: 1}}
	if !Look(b, func(s *State) bool { return s.Jobs[id] != nil }) {
		return target, nil, jobNotFound(id)
	}
	if connection {
		target.Port = 21000
	}

	return target, func(ctx context.Context, exec *structs.ExecRequest) (structs.SessionLink, error) {
		link := &echo{ctx: ctx, last: structs.SessionMessage{Closed: true}, answers: make(chan structs.SessionMessage, 1)}
		if exec != nil {
			link.last = structs.SessionMessage{ExitCode: new(len(exec.Command))}
		}
		link.answers <- structs.SessionMessage{Started: &target}
		return link, nil
	}, nil
}

type echo struct {
	ctx     context.Context
	last    structs.SessionMessage
	answers chan structs.SessionMessage
}

func (e *echo) Send(message structs.SessionMessage) error {
	answer := structs.SessionMessage{Output: slices.Clone(message.Input)}
	if message.EOF {
		answer = e.last
	}

	select {
	case e.answers <- answer:
	case <-e.ctx.Done():
	}
	return e.ctx.Err()
}

func (e *echo) Receive() (answer structs.SessionMessage, err error) {
	select {
	case answer = <-e.answers:
	case <-e.ctx.Done():
	}
	return answer, e.ctx.Err()
}

// JobUsage implements httpapi.Tasks. Every task uses half of what it asked for.
func (b *Backend) JobUsage(_ context.Context, id structs.JobID, _ []int) (structs.JobUsage, error) {
	usage := structs.JobUsage{Name: id.Name, Entitlement: id.Entitlement}
	status, _, err := b.JobStatus(id, paging.Page{Limit: structs.MaxPageLimit})

	for _, task := range status.Tasks {
		usage.Tasks = append(usage.Tasks, structs.TaskUsage{
			Index: task.Index, Run: structs.RunID{Placement: 1}, Machine: "m1",
			Resources: structs.TaskResources{CPU: structs.Core, Memory: 2 * structs.GiB},
			Used:      &structs.Usage{CPU: structs.Core / 2, Memory: structs.GiB, Processes: 1},
		})
	}
	return usage, err
}
