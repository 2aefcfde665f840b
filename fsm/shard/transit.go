package shard

import (
	"fmt"
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Transit is an owner and its children on their way between shards. They are not among the shard's
// entitlements meanwhile, so no command changes them and no control loop sees them. A stored one is never changed.
type Transit struct {
	Owner string `codec:"owner"`
	// Migration is the id of root's record. Only root says how that ends, and so whether they are thawed here or dropped.
	Migration uint64 `codec:"migration"`

	// Frozen has them alone, once they have been frozen here or a copy of them has been sealed.
	Frozen *State `codec:"-"`
	// chunks are the parts of a copy that have arrived. They are decoded as they do, so that little is left for the time of the freeze.
	chunks  fsm.Map[string, []byte]
	loaders fsm.Map[string, fsm.Loader[State]]
}

func (t *Transit) add(chunk []byte) {
	hash := fsm.ChunkHash(chunk)
	t.chunks.Set(hash, chunk)
	t.loaders.Set(hash, fsm.ReadChunk(familyTables, chunk))
}

// Transit returns the transit of an owner, or nil.
func (s *State) Transit(owner string) *Transit { return s.transits.Get(owner) }

// Transits yields the transits in the order of their owners' names.
func (s *State) Transits() iter.Seq[*Transit] { return s.transits.Values() }

// Has reports whether the chunk with the hash has arrived.
func (t *Transit) Has(hash string) bool { return t != nil && t.chunks.Get(hash) != nil }

// ChunkCount returns how many chunks have arrived.
func (t *Transit) ChunkCount() int { return t.chunks.Len() }

// Holding returns the state to read an entitlement from: this one, or that of its transit. It is nil if neither has it.
func (s *State) Holding(entitlement string) *State {
	if s.accounts.Get(entitlement) != nil {
		return s
	}
	for transit := range s.Transits() {
		if transit.Frozen != nil && transit.Frozen.accounts.Get(entitlement) != nil {
			return transit.Frozen
		}
	}
	return nil
}

// IsFrozen reports whether an entitlement with the terms would belong to a family that is frozen.
func (s *State) IsFrozen(spec *structs.Entitlement) bool {
	return slices.ContainsFunc([]*Transit{s.Transit(spec.Name), s.Transit(spec.Parent)}, func(t *Transit) bool {
		return t != nil && t.Frozen != nil
	})
}

// Family returns a state that has only an owner and its children, and shares them with this one.
func (s *State) Family(owner string) *State {
	family := &State{}
	for account := range s.accounts.Values() {
		if account.Name == owner || account.Spec.Parent == owner {
			family.accounts.Set(account.Name, account)
		}
	}
	return family
}

// CheckFreeze says why an owner cannot leave its shard now.
func (s *State) CheckFreeze(owner string) error {
	for member := range s.Family(owner).Entitlements() {
		if member.Closed() {
			return structs.Errorf(structs.CodeConflict, "entitlement %s is being deleted", member.Name)
		}
		for job := range member.Jobs() {
			if job.Move != nil {
				return structs.Errorf(structs.CodeConflict, "job %s/%s is moving between entitlements", member.Name, job.Name)
			}
		}
	}
	return nil
}

// Freeze takes an owner and its children out of the shard's entitlements.
type Freeze struct {
	Owner     string `codec:"owner"`
	Epoch     uint64 `codec:"epoch"`
	Migration uint64 `codec:"migration"`
}

// Kind implements fsm.Command.
func (*Freeze) Kind() string { return "transit.freeze" }

// Apply implements fsm.Command.
func (c *Freeze) Apply(step *fsm.Step, s *State) (any, error) {
	if account := s.accounts.Get(c.Owner); account == nil || account.Epoch != c.Epoch || s.CheckFreeze(c.Owner) != nil {
		return nil, nil //nolint:nilerr // Whoever asked sees the reason in the state.
	}

	transit := &Transit{Owner: c.Owner, Migration: c.Migration, Frozen: s.Family(c.Owner)}
	for account := range transit.Frozen.accounts.Values() {
		s.accounts.Delete(account.Name)
		step.Changed(fsm.Change{Topic: TopicTerms, Entitlement: account.Name})
		for job := range account.Jobs() {
			step.Changed(fsm.Change{Topic: TopicJob, Entitlement: account.Name, Name: job.Name})
		}
	}
	s.putTransit(step, transit)
	return nil, nil
}

func (s *State) putTransit(step *fsm.Step, transit *Transit) {
	s.transits.Set(transit.Owner, transit)
	step.Changed(fsm.Change{Topic: TopicTransit, Entitlement: transit.Owner})
}

// Stage stores chunks of a copy, in place of anything that an earlier migration of the owner has left.
type Stage struct {
	Owner     string   `codec:"owner"`
	Migration uint64   `codec:"migration"`
	Chunks    [][]byte `codec:"chunks"`
}

// Kind implements fsm.Command.
func (*Stage) Kind() string { return "transit.stage" }

// Apply implements fsm.Command.
func (c *Stage) Apply(step *fsm.Step, s *State) (any, error) {
	transit, old := &Transit{Owner: c.Owner, Migration: c.Migration}, s.Transit(c.Owner)
	switch {
	case s.accounts.Get(c.Owner) != nil || (old != nil && old.Frozen != nil) || (old != nil && old.Migration > c.Migration):
		return nil, nil
	case old != nil && old.Migration == c.Migration:
		transit.chunks, transit.loaders = old.chunks.Fork(), old.loaders.Fork()
	}

	for _, chunk := range c.Chunks {
		transit.add(chunk)
	}
	s.putTransit(step, transit)
	return nil, nil
}

// Seal makes the chunks with the hashes, in that order, a frozen family at the next epoch.
type Seal struct {
	Owner     string   `codec:"owner"`
	Migration uint64   `codec:"migration"`
	Hashes    []string `codec:"hashes"`
}

// Kind implements fsm.Command.
func (*Seal) Kind() string { return "transit.seal" }

// Apply implements fsm.Command.
func (c *Seal) Apply(step *fsm.Step, s *State) (any, error) {
	old := s.Transit(c.Owner)
	if old == nil || old.Migration != c.Migration || old.Frozen != nil {
		return nil, nil
	}

	family := &State{}
	for _, hash := range c.Hashes {
		if !old.Has(hash) {
			return nil, structs.Errorf(structs.CodeConflict, "a part of the copy of entitlement %s has not arrived", c.Owner)
		}
		if err := old.loaders.Get(hash)(family); err != nil {
			return nil, structs.Errorf(structs.CodeInvalid, "the copy of entitlement %s cannot be read: %v", c.Owner, err)
		}
	}

	owner := family.accounts.Get(c.Owner)
	if owner == nil {
		return nil, structs.Errorf(structs.CodeInvalid, "the copy lacks entitlement %s", c.Owner)
	}
	epoch := owner.Epoch + 1
	for account := range family.accounts.Values() {
		account.Epoch = epoch
	}
	s.putTransit(step, &Transit{Owner: c.Owner, Migration: c.Migration, Frozen: family})
	return nil, nil
}

// Chunks yields a state that Family has returned, for Stage and Seal.
func (s *State) Chunks() iter.Seq[[]byte] { return (&Packer{}).Chunks(s) }

// EndTransit follows the end of a migration: the family is the shard's to work on, or is dropped.
type EndTransit struct {
	Owner     string `codec:"owner"`
	Migration uint64 `codec:"migration"`
	// ID and Epoch are the owner's in root if root names this shard for it, and else 0. Only a family that has both is thawed.
	ID    uint64 `codec:"id,omitempty"`
	Epoch uint64 `codec:"epoch,omitempty"`
	// AsOf is root's sequence when that was read. No earlier reading may bring the family back, or a machine that it has released.
	AsOf uint64 `codec:"as_of"`
}

// Kind implements fsm.Command.
func (*EndTransit) Kind() string { return "transit.end" }

// Apply implements fsm.Command.
func (c *EndTransit) Apply(step *fsm.Step, s *State) (any, error) {
	transit := s.Transit(c.Owner)
	if transit == nil || transit.Migration != c.Migration {
		return nil, nil
	}

	s.RootSeen = max(s.RootSeen, c.AsOf)
	s.transits.Delete(c.Owner)
	step.Changed(fsm.Change{Topic: TopicTransit, Entitlement: c.Owner})

	if transit.Frozen == nil {
		return nil, nil
	}
	if owner := transit.Frozen.accounts.Get(c.Owner); owner.ID == c.ID && owner.Epoch == c.Epoch {
		for account := range transit.Frozen.accounts.Values() {
			s.accounts.Set(account.Name, account)
		}
		step.ChangedEverything()
	}
	return nil, nil
}

// transitRow is a transit, or one chunk of it: as it has arrived, or of the family that is frozen.
type transitRow struct {
	Transit *Transit `codec:"transit,omitempty"`
	Owner   string   `codec:"owner,omitempty"`
	Chunk   []byte   `codec:"chunk,omitempty"`
	Frozen  bool     `codec:"frozen,omitempty"`
}

var transitTable = fsm.TableOf("transits", transitRows, loadTransit)

func transitRows(s *State) iter.Seq[transitRow] {
	return func(yield func(transitRow) bool) {
		for transit := range s.Transits() {
			chunks, frozen := transit.chunks.Values(), transit.Frozen != nil
			if frozen {
				chunks = transit.Frozen.Chunks()
			}

			if !yield(transitRow{Transit: transit, Frozen: frozen}) {
				return
			}
			for chunk := range chunks {
				if !yield(transitRow{Owner: transit.Owner, Chunk: chunk}) {
					return
				}
			}
		}
	}
}

func loadTransit(s *State, row transitRow) error {
	switch transit := s.Transit(row.Owner); {
	case row.Transit != nil:
		if s.transits.Set(row.Transit.Owner, row.Transit); row.Frozen {
			row.Transit.Frozen = &State{}
		}
	case transit == nil:
		return fmt.Errorf("no entitlement named %q is in transit", row.Owner)
	case transit.Frozen != nil:
		return fsm.ReadChunk(familyTables, row.Chunk)(transit.Frozen)
	default:
		transit.add(row.Chunk)
	}
	return nil
}
