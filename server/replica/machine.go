package replica

import (
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
)

// Standing is a machine as root and its owner's shard together know it.
type Standing struct {
	Record *broker.Machine
	// Entitlement and Held are nil while no shard holds the machine.
	Entitlement *shard.Entitlement
	Held        *shard.Machine
	// Everyone and Fleet are the same in the store of the fleet jobs, and nil while that does not know the machine.
	Everyone *shard.Entitlement
	Fleet    *shard.Machine
}

// Standing looks a machine up in its owner's shard.
func (s *Set) Standing(record *broker.Machine) Standing {
	standing := Standing{Record: record}
	if record.Owner != "" {
		if owner := s.StateOf(record.Owner).Entitlement(record.Owner); owner != nil && owner.Machine(record.ID) != nil {
			standing.Entitlement, standing.Held = owner, owner.Machine(record.ID)
		}
	}
	standing.Everyone, standing.Fleet = s.Fleet.Store.State().Machine(record.ID)
	return standing
}

// DownSince returns when the machine was declared down by the group that answers for it, or the zero time.
func (s Standing) DownSince() time.Time {
	if s.Held != nil {
		return s.Held.DownSince
	}
	return s.Record.DownSince
}

// Down reports whether the machine has been declared down.
func (s Standing) Down() bool { return !s.DownSince().IsZero() }

// Restarting reports whether the machine's agent has announced a restart, and has not been heard since.
func (s Standing) Restarting() bool {
	return s.Record.Restarting || (s.Held != nil && s.Held.Restarting)
}
