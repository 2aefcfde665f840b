package promise

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Shortfall is one amount of a promise that cannot be kept.
type Shortfall struct {
	name  name
	where string
	// scope and tier are those of the term and its demand.
	scope set
	tier  int

	resource resource
	// fleet is what all the machines that would do offer together.
	promised, missing, fleet int64

	// lost is the domain whose loss would cause it, and already is what is missing even without that.
	lost    Domain
	already int64
	// gone is what the machines that would do offer in the lost domain.
	gone int64
	// overdrawn says that it is the parent's quotas that do not cover its children.
	overdrawn bool
	// detail names the rivals for the machines, or says what the fleet has instead.
	detail string
}

func (p *problem) shortfall(d *demand, t *term, missing int64) Shortfall {
	return Shortfall{
		name: d.name(), where: t.where, scope: t.scope, tier: d.tier,
		resource: t.resource, promised: t.promised, missing: missing, fleet: p.total(t.scope, t.resource),
	}
}

// String says who is short, of what, where, and what the fleet has.
func (s Shortfall) String() string {
	format, entitlement := s.resource.format, s.name.entitlement
	if s.overdrawn && s.fleet >= s.promised {
		return fmt.Sprintf("the children of %s are short by %s %s: they are promised %s together, and its quotas cover at most %s",
			entitlement, format(s.missing), s.where, format(s.promised), format(s.promised-s.missing))
	}

	who, promised, has := entitlement+" is", "it is promised "+format(s.promised), "has"
	if s.name.where == "" {
		who, promised = "the children of "+entitlement+" are", "they are promised "+format(s.promised)+" together"
	}
	if s.lost != (Domain{}) {
		who, has = fmt.Sprintf("without %s %s, %s would be", s.lost.Level, s.lost.Path, entitlement), "would have"
	}

	text := fmt.Sprintf("%s short by %s %s: %s, and the fleet %s %s there", who, format(s.missing), s.where, promised, has, format(s.fleet))
	if taken := s.fleet - (s.promised - s.missing); taken > 0 && !s.overdrawn {
		text += ", of which other promises take " + format(taken)
	}
	if s.detail != "" {
		text += " (" + s.detail + ")"
	}
	return text
}

// brief says which quota is short and by how much, for a table that names the entitlement and the loss.
// It blames the loss for no more than it takes, and for nothing that is missing without it.
func (s Shortfall) brief() string {
	text := fmt.Sprintf("%s %s, by %s", s.resource.format(s.promised), s.where, s.resource.format(min(s.missing-s.already, s.gone)))
	if s.already > 0 {
		text += " more"
	}
	return text
}

// shortfalls returns what the claims that pass the test are missing.
func (s *solver) shortfalls(test func(*demand) bool) (found []Shortfall) {
	for _, c := range s.claims {
		if !test(c.demand) {
			continue
		}
		for i, missing := range c.missing() {
			if missing > 0 {
				shortfall := s.shortfall(c.demand, &c.terms[i], missing)
				shortfall.detail = s.detail(c, &c.terms[i])
				found = append(found, shortfall)
			}
		}
	}
	return found
}

// maxNames bounds the names that one message lists.
const maxNames = 5

func (s *solver) detail(c *claim, t *term) string {
	if t.scope.empty() {
		return s.alternatives(c.demand)
	}

	rivals := map[string]bool{}
	for class := range t.scope.common(s.offering[t.resource]) {
		for _, h := range s.holdings[class] {
			if h.count > 0 && h.claim != c {
				rivals[h.claim.owner.Name] = true
			}
			if len(rivals) > maxNames {
				return list(rivals)
			}
		}
	}
	return list(rivals)
}

// alternatives helps with a demand that no machine suits, which often has a name misspelt.
func (p *problem) alternatives(d *demand) string {
	if p.size == 0 {
		return "no machine is up"
	}
	if d.quota != nil && d.quota.RRU != nil {
		if i := structs.QuotaFor(d.owner.Quotas, d.quota.Region, d.quota.Type); !p.scopesOf(d.owner)[i].empty() {
			return "only machines of at most " + rru.format(int64(*d.quota.RRU)) + " fit in the quota, and all are faster"
		}
	}

	datacenters, types := map[string]bool{}, map[string]bool{}
	for _, like := range p.kinds {
		datacenters[like.region+"/"+like.datacenter] = true
		types[like.machineType] = true
	}
	delete(types, "")

	text := "machines are up in " + list(datacenters)
	if len(types) > 0 {
		return text + ", of type " + list(types)
	}
	return text + ", and none has a type"
}

func list(names map[string]bool) string {
	sorted := slices.Sorted(maps.Keys(names))
	if len(sorted) > maxNames {
		return strings.Join(sorted[:maxNames], ", ") + " and more"
	}
	return strings.Join(sorted, ", ")
}
