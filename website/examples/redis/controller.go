package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

type controller struct {
	twine *api.Client
	job   structs.JobID

	// mutex keeps a decision and a change of roles apart. It guards headless, which says that the last look found no primary.
	mutex    sync.Mutex
	headless bool
}

func (c *controller) decide(ctx context.Context, request taskcontrol.Request) (taskcontrol.Answer, error) {
	if request.Job != c.job.String() {
		return taskcontrol.Answer{}, fmt.Errorf("this controls only job %s", c.job)
	}
	if len(request.Request) == 0 {
		return taskcontrol.Answer{}, nil
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()

	nodes, err := survey(ctx, c.twine, c.job)
	if err != nil {
		return taskcontrol.Answer{}, err
	}

	answer, heir := choose(request, nodes)
	if primary, _ := nodes.primary(); heir != nil {
		err = handOver(ctx, primary, *heir)
	}
	answer.RetryAfter = structs.Duration(2 * lookInterval)
	return answer, err
}

// choose approves one replica at a time. When only the primary is left to stop, it names the
// replica that is to take over. The old primary is then a replica, and is approved like any other.
func choose(request taskcontrol.Request, nodes group) (answer taskcontrol.Answer, heir *node) {
	for _, operation := range request.Request {
		if operation.Cause == structs.CauseStop || nodes.canLose(operation.Task, request.Unhealthy) {
			answer.Ack = append(answer.Ack, operation.ID)
		}
	}
	if answer.Reason = nodes.trouble(request.Unhealthy); answer.Reason != "" || len(answer.Ack) > 0 {
		return answer, nil
	}

	primary, _ := nodes.primary()
	for _, operation := range request.Request {
		if operation.Task != primary.task {
			return taskcontrol.Answer{Ack: []string{operation.ID}, Reason: "replicas go one at a time, and the primary last"}, nil
		}
	}

	for _, n := range nodes {
		if n.task != primary.task && !n.leaving {
			return taskcontrol.Answer{Reason: fmt.Sprintf("task %d is handing the primary role to task %d", primary.task, n.task)}, &n
		}
	}
	return taskcontrol.Answer{Reason: "the primary has no replica to hand over to"}, nil
}

// canLose reports whether a task is of no use already, so that a stop may be what mends it.
// With no primary the replicas are unhealthy too, and one that answers may have the only copy.
func (g group) canLose(task int, unhealthy []int) bool {
	primary, found := g.primary()
	return slices.Contains(unhealthy, task) && !slices.ContainsFunc(g, func(n node) bool {
		return n.task == task && !n.silent() && (!found || n.primary() || n.inStepWith(primary))
	})
}

// trouble says why no task that serves can be spared, or is "".
func (g group) trouble(unhealthy []int) string {
	primary, found := g.primary()
	switch {
	case slices.ContainsFunc(g, node.handingOver):
		return "the primary role is being handed over"
	case !found:
		return "there is no primary"
	case len(unhealthy) > 0:
		return fmt.Sprintf("task %d is not healthy", unhealthy[0])
	}

	for _, n := range g {
		if n.task != primary.task && !n.inStepWith(primary) {
			return fmt.Sprintf("task %d is not in step with the primary", n.task)
		}
	}
	return ""
}
