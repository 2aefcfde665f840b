package promise

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/twine/twine/structs"
)

// share is what a parent's children are promised on the same classes.
type share struct {
	where string
	scope set
	sum   vector
}

// childTerms returns what the machines of a parent must offer its children. Children share machines, so a
// term sums all the quotas that lie within its scope. That is exact where scopes nest or are apart. Where
// they cross, as a region and a type do, only each of them and all together are checked.
func (p *problem) childTerms(parent *structs.Entitlement) (terms []term) {
	shares := p.shares(parent)
	for _, outer := range shares {
		for _, r := range sizes {
			sum := outer.sum[r]
			for _, inner := range shares {
				if inner != outer && inner.sum[r] > 0 && inner.scope.within(outer.scope) {
					// What the inner classes lack is its own shortfall: no other machine could make up for it.
					sum = plus(sum, min(inner.sum[r], p.total(inner.scope, r)))
				}
			}
			if sum > 0 {
				terms = append(terms, term{where: outer.where, scope: outer.scope, resource: r, promised: sum, need: sum})
			}
		}
	}
	return terms
}

func (p *problem) shares(parent *structs.Entitlement) (shares []*share) {
	if len(p.children[parent.Name]) == 0 {
		return nil
	}
	pinned := p.scopesOf(&structs.Entitlement{Datacenters: parent.Datacenters, Quotas: []structs.Quota{{}}})[0]
	union, byScope := p.newSet(), map[string]*share{}

	for _, child := range p.children[parent.Name] {
		for i, own := range p.scopesOf(child) {
			next := &share{where: describe(&child.Quotas[i], child), scope: p.newSet()}
			next.scope.addCommon(own, pinned)
			union.addCommon(own, pinned)

			key := fmt.Sprint(next.scope)
			if next.scope.empty() {
				key = next.where
			}
			if byScope[key] == nil {
				byScope[key], shares = next, append(shares, next)
			}
			for r, amount := range boundsOf(&child.Quotas[i]) {
				byScope[key].sum[r] = plus(byScope[key].sum[r], max(amount, 0))
			}
		}
	}

	if byScope[fmt.Sprint(union)] == nil && !union.empty() {
		shares = append(shares, &share{where: "in all", scope: union})
	}
	return shares
}

// overdrawn returns where the children of a parent that has quotas are promised more than those cover.
func (p *problem) overdrawn(parent *structs.Entitlement) (shortfalls []Shortfall) {
	if len(parent.Quotas) == 0 {
		return nil
	}

	for _, t := range p.childTerms(parent) {
		var covered int64
		for i, scope := range p.scopesOf(parent) {
			both := p.newSet()
			both.addCommon(scope, t.scope)
			covered = plus(covered, p.mostUnder(&parent.Quotas[i], both, t.resource))
		}
		if covered < t.promised {
			shortfall := p.shortfall(&demand{owner: parent}, &t, t.promised-covered)
			shortfall.overdrawn = true
			shortfalls = append(shortfalls, shortfall)
		}
	}
	return shortfalls
}

// mostUnder returns how much of a resource tasks could reserve under a quota, if it had the machines of the scope that suit them best.
func (p *problem) mostUnder(quota *structs.Quota, scope set, r resource) int64 {
	bounds := boundsOf(quota)
	if bounds[r] != unbounded && !countsMachines(quota) {
		return min(bounds[r], p.total(scope, r))
	}

	worth := func(class int) float64 {
		var used float64
		for counted, limit := range bounds {
			if limit > 0 && countsMachines(quota) == (resource(counted) <= rru) {
				used = max(used, float64(p.each[class][counted])/float64(limit))
			}
		}
		return float64(p.each[class][r]) / used
	}
	classes := slices.SortedStableFunc(scope.common(p.offering[r]), func(a, b int) int { return cmp.Compare(worth(b), worth(a)) })

	var held structs.Amount
	var sum int64
	for _, class := range classes {
		each := p.each[class].amount()
		count := sort.Search(int(p.counts[class]), func(n int) bool { return !quota.Admits(held.Add(each.Times(n)), each) })
		held, sum = held.Add(each.Times(count)), plus(sum, times(p.each[class][r], int64(count)))
	}

	if bounds[r] != unbounded {
		return min(bounds[r], sum)
	}
	return sum
}
