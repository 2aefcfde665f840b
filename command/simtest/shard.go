package simtest

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// shardsOf gives three seeds in thirteen a second shard. Every server votes in each.
func shardsOf(seed uint64) []string {
	if seed%13 >= 10 {
		return []string{root.FirstShard, "second"}
	}
	return []string{root.FirstShard}
}

func (w *world) createShards(founder *server) {
	for _, g := range w.shards[1:] {
		create := &root.CreateShard{Request: structs.CreateShardRequest{Name: g.name}.WithDefaults()}
		founder.root.propose(founder.life, newProposal(fsm.Origin{}, create), func([]byte) {
			opened := &root.OpenShard{Name: g.name, ID: w.ledger.pool.Shard(g.name).ID}
			founder.root.propose(founder.life, newProposal(fsm.Origin{}, opened), func([]byte) {})
		})
	}
}

func (w *world) groups() []*group { return append([]*group{w.root}, w.shards...) }

func (w *world) shardNamed(name string) *group {
	return w.shards[slices.IndexFunc(w.shards, func(g *group) bool { return g.name == name })]
}

func (w *world) someShard() *group {
	if len(w.shards) == 1 {
		return w.shards[0]
	}
	return oneOf(w, w.shards...)
}
