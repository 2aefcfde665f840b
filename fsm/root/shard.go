package root

import (
	"iter"
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxShards bounds the shards of a cluster.
const maxShards = 64

// FirstShard is the name of the shard that a cluster is founded with.
const FirstShard = "first"

// TopicShards changes when a shard is made, removed or seated anew, and when an entitlement's migration begins or ends.
const TopicShards fsm.Topic = "shards"

// Shard is a shard's record. A stored one is never changed.
type Shard struct {
	Name string `codec:"name"`
	// ID is a value of the state's Sequence, and tells it from a removed one of the same name. That of the first is 0.
	ID       uint64 `codec:"id,omitempty"`
	Replicas int    `codec:"replicas"`
	Region   string `codec:"region,omitempty"`

	// Servers are the ids of those that vote. Its leader brings the group in line with them, and Leader is the one that should lead.
	Servers []string `codec:"servers"`
	Leader  string   `codec:"leader,omitempty"`
	// Founder is the server that begins the group. It is cleared once the others have joined, and only then does the shard get work.
	// If it is lost before that, another begins the group again, under a new ID.
	Founder string `codec:"founder,omitempty"`
}

var shardCommands = []Command{&CreateShard{}, &DeleteShard{}, &OpenShard{}, &ReseatShards{}, &BeginMigration{}, &EndMigration{}}

var shardTable = fsm.MapTable("shards",
	func(s *State) *fsm.Map[string, *Shard] { return &s.shards },
	func(shard *Shard) string { return shard.Name })

// Shard returns the named shard, or nil.
func (s *State) Shard(name string) *Shard { return s.shards.Get(name) }

// Shards yields the shards in the order of their names.
func (s *State) Shards() iter.Seq[*Shard] { return s.shards.Values() }

// ShardCount returns the number of shards.
func (s *State) ShardCount() int { return s.shards.Len() }

// NoShard returns the error for a shard that does not exist.
func NoShard(name string) error {
	return structs.Errorf(structs.CodeNotFound, "shard %q does not exist: see `twine shard list`", name)
}

// ServerIDs returns the ids of all servers, the longest-serving first.
func (s *State) ServerIDs() (ids []string) {
	for _, server := range s.Servers() {
		ids = append(ids, server.ID)
	}
	return ids
}

// CreateShard makes an empty shard. Its request has its defaults and has been validated.
type CreateShard struct {
	Request structs.CreateShardRequest `codec:"request"`
	// Away are the ids of the servers that do not answer. They get a seat only if no other is left.
	Away []string `codec:"away,omitempty"`
}

// Kind implements fsm.Command.
func (*CreateShard) Kind() string { return "shard.create" }

// Apply implements fsm.Command.
func (c *CreateShard) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.OnceFor(step, fsm.Marshal(c.Request), func() (any, error) {
		s.Sequence++
		shard := &Shard{Name: c.Request.Name, ID: s.Sequence, Replicas: c.Request.Replicas, Region: c.Request.Region}

		switch {
		case shard.Name == Group:
			return nil, structs.Errorf(structs.CodeConflict, "the name %s is reserved: choose another", shard.Name)
		case s.Shard(shard.Name) != nil:
			return nil, structs.Errorf(structs.CodeConflict, "the name %s is taken: see `twine shard list`", shard.Name)
		case s.shards.Len() >= maxShards:
			return nil, structs.Errorf(structs.CodeTooLarge, "a cluster has at most %d shards", maxShards)
		case !slices.ContainsFunc(s.Servers(), shard.suits):
			return nil, structs.Errorf(structs.CodeConflict, "no server is in region %s: start one there with -topology", shard.Region)
		}

		s.seat(shard, c.Away)
		shard.Founder = shard.Leader
		s.putShard(step, shard)
		s.shardEvent(step, "shard.created", shard.Name, "was created")
		return nil, nil
	})
}

// OpenShard records that a new shard has all its voters.
type OpenShard struct {
	Name string `codec:"name"`
	ID   uint64 `codec:"id"`
}

// Kind implements fsm.Command.
func (*OpenShard) Kind() string { return "shard.open" }

// Apply implements fsm.Command.
func (c *OpenShard) Apply(step *fsm.Step, s *State) (any, error) {
	if old := s.Shard(c.Name); old != nil && old.ID == c.ID && old.Founder != "" {
		opened := *old
		opened.Founder = ""
		s.putShard(step, &opened)
	}
	return nil, nil
}

// DeleteShard removes a shard that has no entitlement.
type DeleteShard struct {
	Name string `codec:"name"`
}

// Kind implements fsm.Command.
func (*DeleteShard) Kind() string { return "shard.delete" }

// Apply implements fsm.Command.
func (c *DeleteShard) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		var held []string
		for record := range s.Entitlements() {
			if record.Spec.Parent == "" && (record.Shard == c.Name || (record.Migration != nil && record.Migration.To == c.Name)) {
				held = append(held, record.Name)
			}
		}

		switch {
		case s.Shard(c.Name) == nil:
			return nil, NoShard(c.Name)
		case c.Name == FirstShard:
			return nil, structs.Errorf(structs.CodeConflict, "shard %s cannot be deleted, since a cluster always has it", c.Name)
		case len(held) > 0:
			return nil, structs.Errorf(structs.CodeConflict, "shard %s has entitlements (%s): first move them with `twine entitlement migrate`",
				c.Name, strings.Join(held[:min(len(held), 5)], ", "))
		}

		s.shards.Delete(c.Name)
		step.Changed(fsm.Change{Topic: TopicShards})
		s.shardEvent(step, "shard.deleted", c.Name, "was deleted")
		return nil, nil
	})
}

func (s *State) putShard(step *fsm.Step, shard *Shard) {
	s.shards.Set(shard.Name, shard)
	step.Changed(fsm.Change{Topic: TopicShards})
}

func (s *State) shardEvent(step *fsm.Step, kind, name, what string) {
	s.Events.Add(step, structs.Event{Type: kind, Message: "shard " + name + " " + what})
}
