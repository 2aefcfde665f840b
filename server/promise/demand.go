package promise

import (
	"slices"

	"github.com/twine/twine/structs"
)

// demand is a promise that needs machines of its own: one quota, or the children of a parent that has none.
type demand struct {
	owner *structs.Entitlement
	// quota is nil for the demand of the owner's children.
	quota *structs.Quota
	terms []term
	// either says that one term will do: a quota of machines and rru is full when it reaches either.
	either bool
	// classes are those that help with some term.
	classes set
	// tier orders demands after a loss: one gives way to those of lower tiers.
	tier int
}

// term is one amount that a demand's machines must add up to, counting those in its scope.
type term struct {
	where    string
	scope    set
	resource resource
	// need is less than promised where whole machines cannot reach the promise without passing it.
	promised, need int64
}

// name is the same for a demand before and after an apply.
type name struct{ entitlement, where string }

func (d *demand) name() name {
	if d.quota == nil {
		return name{entitlement: d.owner.Name}
	}
	return name{d.owner.Name, d.quota.Where()}
}

// sized reports whether some machines are worth more to the demand than others.
func (d *demand) sized() bool { return len(d.terms) > 1 || d.terms[0].resource != machines }

// claim is a demand with the machines that one solver has set aside for it.
type claim struct {
	*demand
	// got and goal have an amount for each term. The goal of a claim that fell short is what it got.
	got, goal []int64
	holdings  []*holding
	// busy says that a search is finding it machines.
	busy bool
}

// holding is a claim's machines of one class.
type holding struct {
	claim *claim
	class int
	count int64
}

func newClaim(d *demand) *claim {
	c := &claim{demand: d, got: make([]int64, len(d.terms))}
	for _, t := range d.terms {
		c.goal = append(c.goal, t.need)
	}
	return c
}

func (c *claim) met() bool {
	for i := range c.goal {
		if reached := c.got[i] >= c.goal[i]; reached == c.either {
			return reached
		}
	}
	return !c.either
}

// settle makes the claim content with what it got, which nobody can then take from it.
func (c *claim) settle() {
	if c.met() {
		return
	}
	for i := range c.goal {
		c.goal[i] = min(c.goal[i], c.got[i])
	}
}

// missing returns by how much each term falls short of its promise, or nil if the promise is kept.
func (c *claim) missing() []int64 {
	missing := make([]int64, len(c.terms))
	for i, t := range c.terms {
		if c.got[i] < t.need {
			missing[i] = t.promised - c.got[i]
		} else if c.either {
			return nil
		}
	}
	if slices.Max(missing) == 0 {
		return nil
	}
	return missing
}

// gain returns what one machine of the class adds to the term.
func (p *problem) gain(t *term, class int) int64 {
	if !t.scope.has(class) {
		return 0
	}
	return p.each[class][t.resource]
}

// wanted returns how many machines of the class a claim can take before more stop helping.
func (p *problem) wanted(c *claim, class int) (count int64) {
	if c.met() {
		return 0
	}
	for i := range c.terms {
		gain, left := p.gain(&c.terms[i], class), c.goal[i]-c.got[i]
		if gain == 0 || left <= 0 {
			continue
		}
		if n := (left + gain - 1) / gain; count == 0 || (n < count) == c.either {
			count = n
		}
	}
	return count
}

// spare returns how many of a holding's machines its claim, which is met, can do without.
func (p *problem) spare(h *holding) int64 {
	c, least, most := h.claim, h.count, int64(0)
	for i := range c.terms {
		if gain := p.gain(&c.terms[i], h.class); gain > 0 {
			n := (c.got[i] - c.goal[i]) / gain
			least, most = min(least, n), max(most, n)
		}
	}
	if c.either {
		return min(most, h.count)
	}
	return least
}
