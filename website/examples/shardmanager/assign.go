package main

import (
	"cmp"
	"slices"

	"github.com/twine/twine/api/scheduler"
)

// server is a task that is healthy and has answered, with the data shards that it holds.
type server struct {
	*scheduler.Task
	address string
	held    []int
}

// assign returns the server that each data shard is to have, and moves as few as it can. Owners has those that they have now, or nil.
// With stopping, another task is on its way out.
func assign(servers, owners []*server, stopping bool) []*server {
	staying := stayers(servers, stopping)
	if len(staying) == 0 {
		return owners
	}

	wanted, load := slices.Clone(owners), map[*server]int{}
	for shard, owner := range wanted {
		if slices.Contains(staying, owner) {
			load[owner]++
		} else {
			wanted[shard] = nil
		}
	}

	// Among equals, a task that is not to stop takes more, since its data shards will not have to move again.
	byLoad := func(a, b *server) int {
		return cmp.Or(cmp.Compare(load[a], load[b]), cmp.Compare(a.Operation, b.Operation))
	}
	for shard := range wanted {
		if wanted[shard] == nil {
			wanted[shard] = slices.MinFunc(staying, byLoad)
			load[wanted[shard]]++
		}
	}

	for {
		least, most := slices.MinFunc(staying, byLoad), slices.MaxFunc(staying, byLoad)
		if load[most]-load[least] <= 1 {
			return wanted
		}
		wanted[slices.Index(wanted, most)] = least
		load[most], load[least] = load[most]-1, load[least]+1
	}
}

// stayers leaves out the servers that are being emptied for a stop. It goes by what they hold and remembers
// nothing, so a new manager goes on with the same one, and gives nothing to a task whose stop has been approved.
func stayers(servers []*server, stopping bool) []*server {
	asked := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.Operation == "" })
	if len(asked) == 0 {
		return servers
	}

	next := slices.MinFunc(asked, func(a, b *server) int { return cmp.Compare(len(a.held), len(b.held)) })
	staying := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool {
		return s.Operation != "" && (len(s.held) == 0 || (s == next && !stopping))
	})
	if len(staying) == 0 {
		return servers // The last task keeps its data shards, and its stop waits for max_delay.
	}
	return staying
}
