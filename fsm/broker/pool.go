package broker

import (
	"slices"

	"github.com/twine/twine/fsm"
)

// MaxPoolSize bounds a gossip pool, whose cost to each member grows with its size.
const MaxPoolSize = 1000

// noPool is the pool of a simulated machine, which does not gossip.
const noPool = -1

// Simulated reports whether the machine belongs to a simulated fleet.
func (m *Machine) Simulated() bool { return m.GossipPool == noPool }

// pools lists the ids in each gossip pool, in order.
type pools struct {
	members fsm.Map[int, []string]
}

func (p *pools) fork() pools { return pools{members: p.members.Fork()} }

func (p *pools) add(pool int, id string) {
	if pool == noPool {
		return
	}

	members := p.members.Get(pool)
	at, _ := slices.BinarySearch(members, id)
	p.members.Set(pool, slices.Concat(members[:at], []string{id}, members[at:]))
}

func (p *pools) remove(pool int, id string) {
	members := p.members.Get(pool)
	if at, found := slices.BinarySearch(members, id); found {
		p.members.Set(pool, slices.Concat(members[:at], members[at+1:]))
	}
}

// open returns the pool that the next machine joins. A pool holds many racks' worth
// of machines, so it spans racks however they arrive.
func (p *pools) open() int {
	pool := 0
	for len(p.members.Get(pool)) >= MaxPoolSize {
		pool++
	}
	return pool
}

// Seeds returns the addresses of up to limit members of a machine's pool. They are
// those that follow it in a ring, so the seeds of all members link the whole pool.
func (m *Machines) Seeds(machine *Machine, limit int) []string {
	members := m.pools.members.Get(machine.GossipPool)
	at, _ := slices.BinarySearch(members, machine.ID)

	var seeds []string
	for i := 1; i < len(members) && i <= limit; i++ {
		seeds = append(seeds, m.Get(members[(at+i)%len(members)]).Address)
	}
	return seeds
}
