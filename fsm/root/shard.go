package root

import (
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
)

// FirstShard is the name of the shard that a cluster is founded with.
const FirstShard = "first"

// Shard records which servers hold a shard. Its leader brings the group in line with it.
type Shard struct {
	Name string `codec:"name"`
	// Servers are ids, the longest-serving first.
	Servers []string `codec:"servers"`
}

var shardTable = fsm.MapTable("shards",
	func(s *State) *fsm.Map[string, *Shard] { return &s.shards },
	func(shard *Shard) string { return shard.Name })

// Shards yields the shards in the order of their names.
func (s *State) Shards() iter.Seq[*Shard] { return s.shards.Values() }

// Members returns the ids of the servers that should hold a group, the longest-serving first.
func (s *State) Members(group string) []string {
	if shard := s.shards.Get(group); shard != nil {
		return shard.Servers
	}
	if group != Group {
		return nil
	}

	var ids []string
	for _, server := range s.Servers() {
		ids = append(ids, server.ID)
	}
	return ids
}

// assignShards puts every shard on every server, so that each answers from its own copy.
func (s *State) assignShards() {
	for _, shard := range slices.Collect(s.Shards()) {
		s.shards.Set(shard.Name, &Shard{Name: shard.Name, Servers: s.Members(Group)})
	}
}
