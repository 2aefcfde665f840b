package main

import (
	"math/rand/v2"
	"slices"
)

const replicas = 3

// layout says which data shards each task holds. A real service would ask its shard manager.
type layout struct{ shards [][]int }

// newLayout gives each data shard to three tasks, the same ones in every process. The tasks form groups
// that share their shards, so that a task has few neighbours and many tasks can be down at once.
func newLayout(tasks, shards, groupSize int) *layout {
	l, random := &layout{shards: make([][]int, tasks)}, rand.New(rand.NewPCG(1, 2))
	groups := max(1, tasks/groupSize)

	for shard := range shards {
		var members []int
		for task := shard % groups; task < tasks; task += groups {
			members = append(members, task)
		}
		for _, at := range random.Perm(len(members))[:min(replicas, len(members))] {
			l.shards[members[at]] = append(l.shards[members[at]], shard)
		}
	}
	return l
}

func (l *layout) shardsOf(task int) []int {
	if task < 0 || task >= len(l.shards) {
		return nil
	}
	return l.shards[task]
}

func (l *layout) holds(task, shard int) bool { return slices.Contains(l.shardsOf(task), shard) }
