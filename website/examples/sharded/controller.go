package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/twine/twine/api/taskcontrol"
)

// controller approves as many stops at once as it can without taking a second replica from any data shard.
// It remembers nothing: each request says which tasks are down, and each answer replaces the last.
type controller struct{ layout *layout }

func (c controller) decide(_ context.Context, request taskcontrol.Request) (answer taskcontrol.Answer, _ error) {
	short := map[int]bool{}
	lose := func(task int) {
		for _, shard := range c.layout.shardsOf(task) {
			short[shard] = true
		}
	}

	down := map[int]bool{}
	for _, task := range request.Unhealthy {
		down[task] = true
		lose(task)
	}

	// Stopping a task that is down already costs nothing, and may be what mends it.
	for _, operation := range request.Request {
		if down[operation.Task] || !slices.ContainsFunc(c.layout.shardsOf(operation.Task), func(shard int) bool { return short[shard] }) {
			answer.Ack = append(answer.Ack, operation.ID)
			lose(operation.Task)
		}
	}

	if held := len(request.Request) - len(answer.Ack); held > 0 {
		answer.Reason = fmt.Sprintf("%d tasks have a data shard that is short of a replica", held)
	}
	return answer, nil
}
