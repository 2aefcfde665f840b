package root

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Migration is an entitlement's move to another shard, with its children. Root alone says how it ends.
type Migration struct {
	// ID is a value of the state's Sequence.
	ID        uint64    `codec:"id"`
	To        string    `codec:"to"`
	StartedAt time.Time `codec:"started_at"`
}

// BeginMigration begins to move an entitlement. Naming the shard that it is in calls off one that is under way.
type BeginMigration struct {
	Entitlement string `codec:"entitlement"`
	To          string `codec:"to"`
}

// Kind implements fsm.Command.
func (*BeginMigration) Kind() string { return "migration.begin" }

// Apply implements fsm.Command.
func (c *BeginMigration) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		old, to := s.Entitlement(c.Entitlement), s.Shard(c.To)
		refuse := func(format string, args ...any) (any, error) {
			return nil, structs.Errorf(structs.CodeConflict, format, args...)
		}

		switch {
		case old == nil:
			return nil, NoEntitlement(c.Entitlement)
		case to == nil:
			return nil, NoShard(c.To)
		case old.Spec.Parent != "":
			return refuse("entitlement %s is a child, and is in the shard of %s: migrate that one", old.Name, old.Spec.Parent)
		case old.Migration != nil && c.To == old.Shard:
			s.endMigration(step, *old, "it was called off")
			return nil, nil
		case c.To == old.Shard || (old.Migration != nil && old.Migration.To == c.To):
			return nil, nil
		case old.Migration != nil:
			return refuse("entitlement %s is on its way to shard %s: let that finish, or call it off by migrating it to %s",
				old.Name, old.Migration.To, old.Shard)
		case to.Founder != "":
			return refuse("shard %s does not have its servers yet: see `twine shard list`", c.To)
		}

		s.Sequence++
		record := *old
		record.Migration, record.Setback = &Migration{ID: s.Sequence, To: c.To, StartedAt: step.Now}, ""
		s.entitlements.Set(record.Name, &record)
		step.Changed(fsm.Change{Topic: TopicShards})
		s.entitlementEvent(step, "entitlement.migrating", record.Name, "is migrating from shard "+record.Shard+" to "+c.To)
		return nil, nil
	})
}

// EndMigration gives an entitlement to the shard that holds a verified copy of it or, with a Setback, leaves it where it was.
type EndMigration struct {
	Entitlement string `codec:"entitlement"`
	ID          uint64 `codec:"id"`
	Setback     string `codec:"setback,omitempty"`
}

// Kind implements fsm.Command.
func (*EndMigration) Kind() string { return "migration.end" }

// Apply implements fsm.Command.
func (c *EndMigration) Apply(step *fsm.Step, s *State) (any, error) {
	if record := s.Entitlement(c.Entitlement); record != nil && record.Migration != nil && record.Migration.ID == c.ID {
		s.endMigration(step, *record, c.Setback)
	}
	return nil, nil
}

// endMigration leaves the revisions alone: the terms are the same, and the copy has its epoch already.
func (s *State) endMigration(step *fsm.Step, record Entitlement, setback string) {
	to := record.Migration.To
	s.Sequence++
	record.Migration, record.Setback = nil, setback
	s.entitlements.Set(record.Name, &record)
	step.Changed(fsm.Change{Topic: TopicShards})
	step.Changed(fsm.Change{Topic: TopicEntitlement, Name: record.Name})

	if setback != "" {
		s.entitlementEvent(step, "entitlement.stayed", record.Name, "stays in shard "+record.Shard+", since "+setback)
		return
	}

	for _, name := range append([]string{record.Name}, record.Children...) {
		moved := *s.Entitlement(name)
		moved.Shard, moved.Epoch = to, record.Epoch+1
		s.entitlements.Set(name, &moved)
		step.Changed(fsm.Change{Topic: TopicEntitlement, Name: name})
	}
	s.entitlementEvent(step, "entitlement.migrated", record.Name, "has migrated from shard "+record.Shard+" to "+to)
}
