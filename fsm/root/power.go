package root

import (
	"fmt"

	"github.com/twine/twine/fsm"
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
