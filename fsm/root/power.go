package root

import (
	"fmt"
	"maps"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// TopicPower changes with the limit of any power domain.
const TopicPower fsm.Topic = "power"

var powerCommands = []Command{&ApplyPower{}, &AnnouncePower{}}

var powerTable = fsm.MapTable("power_domains",
	func(s *State) *fsm.Map[string, *structs.PowerDomain] { return &s.Machines.Grid.Limits },
	func(domain *structs.PowerDomain) string { return domain.Path })

// ApplyPower sets and removes limits, which are valid. It answers with a structs.PowerResponse.
type ApplyPower struct {
	Domains []structs.PowerDomain `codec:"domains,omitempty"`
	Remove  []string              `codec:"remove,omitempty"`
}

// Kind implements fsm.Command.
func (*ApplyPower) Kind() string { return "power.apply" }

// Foresee returns the answer that the command would get.
func (c *ApplyPower) Foresee(s *State) (structs.ApplyPowerResponse, error) {
	limits, response := &s.Machines.Grid.Limits, structs.ApplyPowerResponse{Domains: []structs.Applied{}}
	for _, path := range c.Remove {
		if limits.Get(path) == nil {
			return response, structs.Errorf(structs.CodeNotFound, "power domain %q has no limit: see `twine power status`", path)
		}
	}

	total := limits.Len() - len(c.Remove)
	for _, domain := range c.Domains {
		outcome := structs.OutcomeUpdated
		if old := limits.Get(domain.Path); old == nil {
			outcome, total = structs.OutcomeCreated, total+1
		} else if *old == domain {
			outcome = structs.OutcomeUnchanged
		}
		response.Domains = append(response.Domains, structs.Applied{Name: domain.Path, Outcome: outcome})
	}
	if total > structs.MaxPowerDomains {
		return response, structs.Errorf(structs.CodeTooLarge,
			"there would be %d power domains, and the limit is %d", total, structs.MaxPowerDomains)
	}
	return response, nil
}

// Apply implements fsm.Command.
func (c *ApplyPower) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.OnceFor(step, fsm.Marshal(c), func() (any, error) {
		response, err := c.Foresee(s)
		if err != nil {
			return nil, err
		}

		news, limits := &powerNews{step: step, state: s}, &s.Machines.Grid.Limits
		for _, path := range c.Remove {
			limits.Delete(path)
			news.event("power.deleted", path, "has no limit any more")
		}
		for i, domain := range c.Domains {
			if limits.Set(domain.Path, &domain); response.Domains[i].Outcome != structs.OutcomeUnchanged {
				news.event("power.updated", domain.Path, fmt.Sprintf("has a limit of %s, and may reserve %s", domain.Limit, domain.Budget()))
			}
		}

		s.Machines.Rewire(step)
		step.Changed(fsm.Change{Topic: TopicPower})
		return response, nil
	})
}

// AnnouncePower makes events of what capping has done, which is otherwise not logged.
type AnnouncePower struct {
	Changes []PowerChange `codec:"changes"`
}

// PowerChange is a domain in which caps have begun or ceased to hold work back, or that they do not keep under its limit.
type PowerChange struct {
	Path   string        `codec:"path"`
	Drawn  structs.Watts `codec:"drawn"`
	Capped bool          `codec:"capped,omitempty"`
	Over   bool          `codec:"over,omitempty"`
}

// Kind implements fsm.Command.
func (*AnnouncePower) Kind() string { return "power.announce" }

// Apply implements fsm.Command.
func (c *AnnouncePower) Apply(step *fsm.Step, s *State) (any, error) {
	news := &powerNews{step: step, state: s}
	for _, change := range c.Changes {
		domain := s.Machines.Grid.Limits.Get(change.Path)
		if domain == nil {
			continue
		}

		switch draws := fmt.Sprintf("draws %s with a limit of %s", change.Drawn.Rounded(), domain.Limit); {
		case change.Over:
			news.event("power.exceeded", change.Path, draws+", and capping has not helped")
		case change.Capped:
			news.event("power.capped", change.Path, draws+", so its least important tasks are slowed")
		default:
			news.event("power.released", change.Path, draws+", and no task is slowed any more")
		}
	}
	return nil, nil
}

type powerNews struct {
	step   *fsm.Step
	state  *State
	events int
}

func (n *powerNews) event(kind, path, what string) {
	if n.events++; n.events <= maxMachineEvents {
		n.state.Events.Add(n.step, structs.Event{Type: kind, Message: "power domain " + path + " " + what})
	}
}

// Allowance is what the tasks of one machine are to reserve in all, above its idle draw.
type Allowance struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Machine string
	Watts   structs.Watts
	// Serial is that of the allowance which the shard has seen. A claim has none.
	Serial uint64
}

// allow raises an allowance if its domains have room. It always makes a new serial, which voids a yield that is on its way.
func (c *claiming) allow(wanted Allowance) bool {
	machine := c.state.Machines.Get(wanted.Machine)
	if machine == nil || machine.Owner != c.name || machine.Power == nil || machine.Power.Provisional ||
		c.state.PowerBooks().Short(machine.ID, wanted.Watts) != nil {
		return false
	}
	c.state.Machines.Allow(c.step, machine, max(wanted.Watts, machine.Power.Allowance))
	return true
}

// settleAllowance takes the shard's word on what a machine reserves. That may pass a limit, since those tasks are running.
func (s *State) settleAllowance(step *fsm.Step, owner string, told Allowance) {
	machine := s.Machines.Get(told.Machine)
	if machine != nil && machine.Owner == owner && machine.Power != nil && machine.Power.Serial == told.Serial {
		s.Machines.Allow(step, machine, told.Watts)
	}
}

// PowerBooks is the one check of whether a machine may be allowed more. Planners enter in it what they decide.
type PowerBooks struct {
	machines *broker.Machines
	// allowed is by machine, and added by domain.
	allowed, added map[string]structs.Watts
}

// PowerBooks returns books with no entry.
func (s *State) PowerBooks() *PowerBooks { return &PowerBooks{machines: &s.Machines} }

// Copy returns books that go their own way.
func (b *PowerBooks) Copy() *PowerBooks {
	return &PowerBooks{machines: b.machines, allowed: maps.Clone(b.allowed), added: maps.Clone(b.added)}
}

// growth returns by how much an allowance would have to rise, and the domains that would bear that.
func (b *PowerBooks) growth(id string, reserved structs.Watts) (structs.Watts, []*structs.PowerDomain) {
	machine := b.machines.Get(id)
	if machine == nil || machine.Power == nil {
		return 0, nil
	}
	if more := reserved - max(machine.Power.Allowance, b.allowed[id]); more > 0 {
		return more, b.machines.Grid.Over(machine.Facts)
	}
	return 0, nil
}

// Short returns the narrowest domain that has no room for a machine's tasks to reserve so much, or nil.
func (b *PowerBooks) Short(id string, reserved structs.Watts) *structs.PowerDomain {
	more, domains := b.growth(id, reserved)
	for _, domain := range domains {
		if b.Reserved(domain.Path)+more > domain.Budget() {
			return domain
		}
	}
	return nil
}

// Reserved returns a limited domain's idle draw, and all that it allows.
func (b *PowerBooks) Reserved(path string) structs.Watts {
	sum := b.machines.Grid.Sum(path)
	return sum.Idle + sum.Allowed + b.added[path]
}

// Enter notes that a machine's tasks are to reserve so much.
func (b *PowerBooks) Enter(id string, reserved structs.Watts) {
	more, domains := b.growth(id, reserved)
	if more == 0 {
		return
	}
	if b.allowed == nil {
		b.allowed, b.added = map[string]structs.Watts{}, map[string]structs.Watts{}
	}

	b.allowed[id] = reserved
	for _, domain := range domains {
		b.added[domain.Path] += more
	}
}
