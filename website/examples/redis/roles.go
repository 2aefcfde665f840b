package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"slices"
	"time"
)

const (
	lookInterval = 250 * time.Millisecond
	// handoverLimit is how long writes may wait for the next primary to catch up.
	handoverLimit = 5 * time.Second
)

// keepRoles gives each new task its role, and replaces a primary that has died.
func (c *controller) keepRoles(ctx context.Context) {
	var last string
	for range time.Tick(lookInterval) {
		c.mutex.Lock()
		nodes, err := survey(ctx, c.twine, c.job)
		if err == nil {
			err = c.assignRoles(ctx, nodes)
		}
		c.mutex.Unlock()

		if err == nil {
			last = ""
		} else if err.Error() != last {
			last = err.Error()
			log.Print(last)
		}
	}
}

func (c *controller) assignRoles(ctx context.Context, nodes group) error {
	primary, found := nodes.primary()

	// A task that does not answer may be the primary. And the nodes are asked one by one, so one look can miss a handover.
	wasHeadless := c.headless
	c.headless = !found && len(nodes) > 0 && !slices.ContainsFunc(nodes, node.silent)
	switch {
	case slices.ContainsFunc(nodes, node.handingOver):
		c.headless = false
		return nil
	case c.headless && wasHeadless:
		primary = nodes.furthest()
		log.Printf("there is no primary, so task %d becomes it", primary.task)
		if _, err := primary.do(ctx, "REPLICAOF", "NO", "ONE"); err != nil {
			return err
		}
	case !found:
		return nil
	}

	var failures []error
	for _, n := range nodes {
		switch {
		case n.task == primary.task || n.silent() || n.follows(primary):
		case n.primary():
			failures = append(failures, errors.New("there are two primaries: choose one with REPLICAOF"))
		default:
			log.Printf("task %d now follows task %d", n.task, primary.task)
			_, err := n.do(ctx, "REPLICAOF", primary.host, primary.port)
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// furthest returns the node that has the most of the last primary's writes and, among equals, one that is to stay.
func (g group) furthest() node {
	stays := map[bool]int{false: 1}
	return slices.MaxFunc(g, func(a, b node) int {
		return cmp.Or(cmp.Compare(a.offset(), b.offset()), cmp.Compare(stays[a.leaving], stays[b.leaving]))
	})
}

// handOver has Redis hold writes until the heir has them all, and then swap the two roles. It returns once that has begun.
func handOver(ctx context.Context, primary, heir node) error {
	log.Printf("task %d hands over to task %d", primary.task, heir.task)
	_, err := primary.do(ctx, "FAILOVER", "TO", heir.host, heir.port, "TIMEOUT", handoverLimit.Milliseconds())
	return err
}
