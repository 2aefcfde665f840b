package promise

import (
	"fmt"
	"slices"

	"github.com/twine/twine/structs"
)

// couldShare reports whether a top-level entitlement would be a valid child of the default one.
func (p *problem) couldShare(spec *structs.Entitlement) bool {
	return spec.Parent == "" && spec.Name != structs.DefaultEntitlement && spec.Buffer == "" &&
		len(spec.Quotas) > 0 && len(p.children[spec.Name]) == 0 &&
		!slices.ContainsFunc(spec.Quotas, func(quota structs.Quota) bool { return countsMachines(&quota) })
}

// remedy says which entitlements should share machines, if that would end the shortfalls on a small fleet.
func (p *problem) remedy(promises Promises, shortfalls []Shortfall) string {
	if p.size > smallFleet || len(shortfalls) == 0 {
		return ""
	}

	sharers := map[string]bool{}
	promises.Entitlements = slices.Clone(promises.Entitlements)
	for i := range promises.Entitlements {
		if spec := &promises.Entitlements[i]; p.couldShare(spec) {
			spec.Parent, sharers[spec.Name] = structs.DefaultEntitlement, true
		}
	}
	if len(sharers) == 0 {
		return ""
	}

	trial := newProblem(p.layout, promises)
	concerned := func(d *demand) bool {
		return d.owner.Name == structs.DefaultEntitlement ||
			slices.ContainsFunc(shortfalls, func(s Shortfall) bool { return s.name == d.name() })
	}
	if len(trial.solve(trial.lastly(concerned), trial.prices()).shortfalls(concerned)) > 0 ||
		len(worse(p.allOverdrawn(), trial.allOverdrawn())) > 0 {
		return ""
	}
	return fmt.Sprintf("the capacity would do, but machines are granted whole and this cluster has only %s; to share, give %s "+
		"`parent = %q` (one that exists must be deleted first, since a parent cannot change)",
		machines.format(int64(p.size)), list(sharers), structs.DefaultEntitlement)
}

// wasteful warns of each grown quota that would use at most half of any machine of a small fleet.
func (p *problem) wasteful(grown map[name]bool) (warnings []string) {
	if p.size > smallFleet {
		return nil
	}

	for _, d := range p.demands {
		if grown[d.name()] && p.couldShare(d.owner) && p.fitsTwice(d) {
			warnings = append(warnings, fmt.Sprintf("%s is promised only %s, but will hold a whole machine, and this cluster has %s; "+
				"to share machines, delete it and apply it again with `parent = %q`",
				d.owner.Name, d.quota.Size(), machines.format(int64(p.size)), structs.DefaultEntitlement))
		}
	}
	return warnings
}

func (p *problem) fitsTwice(d *demand) bool {
	for class := range d.classes.all() {
		if slices.ContainsFunc(d.terms, func(t term) bool { return 2*t.need > p.gain(&t, class) }) {
			return false
		}
	}
	return !d.classes.empty()
}
