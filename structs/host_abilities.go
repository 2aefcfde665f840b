package structs

import (
	"cmp"
	"maps"
	"slices"
)

// MaxAbilityValues bounds the values that a machine lists for one kind of setting, and maxAbilities the kinds.
const (
	MaxAbilityValues = 32
	maxAbilities     = 64
)

// HostAbilities says which kinds of host setting an agent can change. A kind that is in neither map is one that it does not know.
type HostAbilities struct {
	// Can has the kinds that it can take. Where a machine has a choice, such as of kernels, the kind lists it.
	Can map[string][]string `json:"can,omitempty"`
	// Cannot says why it lacks a kind, or has only the value that Can lists.
	Cannot map[string]string `json:"cannot,omitempty"`
	// Refusal is the reason for every kind that Cannot leaves out, such as that the agent is not root.
	Refusal string `json:"refusal,omitempty"`
}

// Obstacle says why a machine cannot take the settings, or returns "". The facts are as its agent reported them,
// not reshaped. The text holds nothing that is peculiar to the machine, so it can serve to group machines.
func (s *HostSettings) Obstacle(facts *Facts) string {
	abilities := &facts.Host
	for _, kind := range s.Kinds() {
		offered, can := abilities.Can[kind]
		lacking := s.lacking(kind, offered)
		if can && lacking == "" {
			continue
		}

		if reason := cmp.Or(abilities.Cannot[kind], abilities.Refusal); reason != "" {
			return kind + " cannot be changed: " + reason
		}
		if !can {
			return kind + " cannot be changed: the agent does not offer it"
		}
		return lacking
	}

	if s != nil && len(s.Hugepages) > 0 && s.Hugepages.Bytes() >= facts.Capacity.Memory {
		return "hugepages of " + s.Hugepages.Bytes().String() + " would leave no memory"
	}
	return ""
}

// lacking names the first value of a kind that is not among those offered.
func (s *HostSettings) lacking(kind string, offered []string) string {
	missing := func(before, after string, wanted ...string) string {
		for _, value := range wanted {
			if !slices.Contains(offered, value) {
				return before + value + after
			}
		}
		return ""
	}

	switch kind {
	case SettingKernel:
		if !slices.ContainsFunc(offered, func(release string) bool { return KernelMatches(release, s.Kernel) }) {
			return "kernel " + s.Kernel + " is not installed"
		}
	case SettingHugepages:
		return missing("the kernel has no hugepages of ", "", slices.Sorted(maps.Keys(s.Hugepages))...)
	case SettingGovernor:
		return missing("the governor ", " is not available", s.Governor)
	case SettingControllers:
		return missing("the cgroup controller ", " is not available", s.CgroupControllers...)
	case SettingScratch:
		return missing("mkfs.", " is not installed", s.ScratchFilesystem)
	case SettingHook:
		return missing("the hook has no parameter ", "", slices.Sorted(maps.Keys(s.Hook))...)
	case SettingNIC:
		for _, nic := range s.NICs {
			if lacks := missing("there is no network interface ", "", nic.Name); lacks != "" {
				return lacks
			}
		}
	}
	return ""
}

func (a HostAbilities) validate(p *problems) {
	p.checkFact("host.refusal", a.Refusal)
	if !p.fits("host", len(a.Can)+len(a.Cannot), maxAbilities, "entries") {
		return
	}

	for _, kind := range slices.Sorted(maps.Keys(a.Cannot)) {
		p.checkFact("host.cannot", kind)
		p.checkFact("host.cannot", a.Cannot[kind])
	}
	for _, kind := range slices.Sorted(maps.Keys(a.Can)) {
		p.checkFact("host.can", kind)
		if p.fits("host.can", len(a.Can[kind]), MaxAbilityValues, "values") {
			for _, value := range a.Can[kind] {
				p.checkFact("host.can", value)
			}
		}
	}
}
