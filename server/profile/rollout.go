package profile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// maxSteps is about the most that one command holds. The rest follow it.
const maxSteps = 2000

// Next returns the steps that are needed now, or nil, and when time alone may call for more.
func Next(state *root.State, now time.Time) (_ *root.SteerProfiles, wake time.Time) {
	if state.ProfileCount() == 0 {
		return nil, time.Time{}
	}

	p := &planner{state: state, census: Take(state), now: now}
	for _, machine := range p.census.rebooting {
		p.step.Lost = append(p.step.Lost, root.TicketOf(machine))
	}
	if len(p.step.Lost) == 0 { // They may halt a rollout.
		for profile := range state.Profiles() {
			p.rollOut(profile, p.census.Users(profile.Name))
		}
		p.rollOut(nil, p.census.Users(""))
		wake = p.keepWarm()
	}

	if p.step.Steps() == 0 {
		return nil, wake
	}
	return &p.step, wake
}

type planner struct {
	state  *root.State
	census *Census
	now    time.Time
	step   root.SteerProfiles
}

// rollOut takes the machines of the entitlements that want a profile, or with nil none, a step further.
func (p *planner) rollOut(profile *root.Profile, users []*Standing) {
	busy, proven := false, false
	for _, user := range users {
		for _, machine := range user.Draining {
			if !p.state.DueToRoll(machine) {
				p.step.Spare = append(p.step.Spare, root.TicketOf(machine))
			}
		}
		busy, proven = busy || len(user.underway()) > 0, proven || len(user.Updated) > 0
	}
	if !profile.Rolls() || (profile == nil && p.census.stuck) {
		return
	}

	running := profile != nil && profile.Rollout.State == structs.RolloutRunning
	for _, user := range users {
		// Until one machine has taken a new version, no second one is risked in any entitlement.
		if running && busy && !proven {
			break
		}
		busy = p.nextWave(user, running) || busy
	}

	if running && !busy {
		p.judge(profile, users)
	}
}

func (s *Standing) underway() []*broker.Machine { return slices.Concat(s.Draining, s.rolled) }

// nextWave empties as many more of an entitlement's machines as may be under way together, and reports whether that is any.
// A machine that cannot take a new version keeps the one that it has. So does one with volumes. Any other must leave.
func (p *planner) nextWave(user *Standing, newVersion bool) (begun bool) {
	policy := structs.Profile{}.WithDefaults().Update
	if user.Profile != nil {
		policy = user.Profile.Update
	}

	wave, most := user.underway(), 1
	if len(user.Updated) > 0 {
		most = policy.MaxUnavailable.Of(user.Held)
	}

	due := slices.DeleteFunc(slices.Clone(user.Outdated), func(machine *broker.Machine) bool {
		stays := (machine.Anchored || (newVersion && machine.Host().Shape.Profile == user.Spec.Profile)) && user.Profile.Refuses(machine) != ""
		return stays || machine.Down() || machine.Unavailable.Any() || machine.Recall != nil
	})
	domain := func(machine *broker.Machine) string { return policy.Domain(machine.Facts.Topology).String() }

	// The same domain stays first until it is done.
	if len(wave) == 0 && len(due) > 0 {
		first := slices.MinFunc(due, func(a, b *broker.Machine) int { return strings.Compare(domain(a), domain(b)) })
		due = slices.DeleteFunc(due, func(machine *broker.Machine) bool { return domain(machine) != domain(first) })
	}

	for _, machine := range due {
		if len(wave) < most && p.step.Steps() < maxSteps && (len(wave) == 0 || domain(machine) == domain(wave[0])) {
			wave, begun = append(wave, machine), true
			p.step.Roll = append(p.step.Roll, root.TicketOf(machine))
		}
	}
	return begun
}

// judge ends a rollout that has no machine being emptied, unless it waits for one.
func (p *planner) judge(profile *root.Profile, users []*Standing) {
	verdict := root.ProfileVerdict{Profile: profile.Name, Round: profile.Round, State: structs.RolloutComplete}
	for _, user := range users {
		if slices.ContainsFunc(user.Switching, func(machine *broker.Machine) bool { return !machine.Down() }) {
			return
		}

		for _, machine := range user.Outdated {
			refusal := profile.Refuses(machine)
			if refusal == "" || machine.Down() {
				return // It is out of service, and gets its turn when that ends.
			}
			verdict.State, verdict.Reason = structs.RolloutHalted, fmt.Sprintf("machine %s cannot take it: %s", machine.Name, refusal)
		}
	}
	p.step.Verdicts = append(p.step.Verdicts, verdict)
}
