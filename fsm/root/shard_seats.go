package root

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
)

// ReseatShards gives the votes of servers that are lost to others, as far as there are any.
type ReseatShards struct {
	Lost []string `codec:"lost"`
	// Only, if set, is the one shard that this is for.
	Only string `codec:"only,omitempty"`
}

// Kind implements fsm.Command.
func (*ReseatShards) Kind() string { return "shard.reseat" }

// Apply implements fsm.Command.
func (c *ReseatShards) Apply(step *fsm.Step, s *State) (any, error) {
	for _, shard := range c.shards(s) {
		s.reseat(step, shard, c.Lost)
	}
	return nil, nil
}

// News reports whether the command would change any shard.
func (c *ReseatShards) News(s *State) bool {
	return slices.ContainsFunc(c.shards(s), func(shard *Shard) bool { return s.reseated(shard, c.Lost) != nil })
}

func (c *ReseatShards) shards(s *State) []*Shard {
	return slices.DeleteFunc(slices.Collect(s.Shards()), func(shard *Shard) bool { return c.Only != "" && shard.Name != c.Only })
}

// seatShards follows every change of the servers.
func (s *State) seatShards(step *fsm.Step) {
	for _, shard := range slices.Collect(s.Shards()) {
		s.reseat(step, shard, nil)
	}
}

func (s *State) reseat(step *fsm.Step, old *Shard, away []string) {
	shard := s.reseated(old, away)
	if shard == nil {
		return
	}

	// It has no work yet, so nothing is lost. With a new id, no server takes what the old founder began for the new group.
	if shard.Founder != old.Founder {
		s.Sequence++
		shard.ID = s.Sequence
		s.shardEvent(step, "shard.reseated", shard.Name, "is begun again, since it lost its first server before it was ready")
	}

	s.putShard(step, shard)
	var names []string
	for _, id := range shard.Servers {
		names = append(names, s.Server(id).Name)
	}
	for _, id := range old.Servers {
		if server := s.Server(id); server != nil && !slices.Contains(shard.Servers, id) {
			what := "has given the vote of server " + server.Name + " to another, and now has " + strings.Join(names, ", ")
			s.shardEvent(step, "shard.reseated", shard.Name, what)
		}
	}
}

// reseated returns the shard as it should be, or nil if it is.
func (s *State) reseated(old *Shard, away []string) *Shard {
	shard := *old
	s.seat(&shard, away)

	serves := func(id string) bool { return slices.Contains(shard.Servers, id) && !slices.Contains(away, id) }
	if shard.Founder != "" && !serves(shard.Founder) && serves(shard.Leader) {
		shard.Founder = shard.Leader
	}

	if shard.Leader == old.Leader && shard.Founder == old.Founder && slices.Equal(shard.Servers, old.Servers) {
		return nil
	}
	return &shard
}

func (shard *Shard) suits(server *Server) bool {
	return shard.Region == "" || server.Topology.Region == shard.Region
}

// seat chooses the voters and the leader of the caller's own copy. A server keeps its seat unless a fitter one is free.
func (s *State) seat(shard *Shard, away []string) {
	seats, leads := map[string]int{}, map[string]int{}
	for other := range s.Shards() {
		if other.Name != shard.Name {
			for _, id := range other.Servers {
				seats[id]++
			}
			leads[other.Leader]++
		}
	}

	// A shard whose region has lost all its servers is better held elsewhere than not at all.
	candidates := s.Servers()
	if slices.ContainsFunc(candidates, shard.suits) {
		candidates = slices.DeleteFunc(candidates, func(server *Server) bool { return !shard.suits(server) })
	}

	var chosen []*Server
	for len(chosen) < shard.Replicas && len(candidates) > 0 {
		best := slices.MinFunc(candidates, func(a, b *Server) int {
			return cmp.Or(
				falseFirst(slices.Contains(away, a.ID), slices.Contains(away, b.ID)),
				falseFirst(!slices.Contains(shard.Servers, a.ID), !slices.Contains(shard.Servers, b.ID)),
				slices.Compare(neighbours(a, chosen), neighbours(b, chosen)),
				cmp.Compare(seats[a.ID], seats[b.ID]))
		})
		chosen, candidates = append(chosen, best), slices.DeleteFunc(candidates, func(server *Server) bool { return server == best })
	}
	slices.SortFunc(chosen, func(a, b *Server) int { return cmp.Compare(a.Seniority, b.Seniority) })

	shard.Servers = nil
	for _, server := range chosen {
		shard.Servers = append(shard.Servers, server.ID)
	}
	if len(chosen) > 0 {
		shard.Leader = slices.MinFunc(shard.Servers, func(a, b string) int {
			return cmp.Or(
				falseFirst(slices.Contains(away, a), slices.Contains(away, b)),
				cmp.Compare(leads[a], leads[b]),
				falseFirst(a != shard.Leader, b != shard.Leader))
		})
	}
}

// falseFirst orders by a drawback: whichever has it comes falseFirst.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// neighbours counts the others that share each fault domain with a server, from the region down.
func neighbours(server *Server, others []*Server) []int {
	path := func(s *Server) []string {
		return []string{s.Topology.Region, s.Topology.Datacenter, s.Topology.MSB, s.Topology.Row, s.Topology.Rack}
	}

	own := path(server)
	counts := make([]int, len(own))
	for _, other := range others {
		for level := 0; level < len(own) && own[level] == path(other)[level]; level++ {
			counts[level]++
		}
	}
	return counts
}
