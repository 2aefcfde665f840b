package promise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Promises are all of a cluster's entitlements, with the speeds that their quotas are counted in.
type Promises struct {
	Entitlements []structs.Entitlement
	MachineTypes []structs.MachineType
}

// With returns the promises once the entitlements and types have been added, each in place of any of its name.
func (p Promises) With(entitlements []structs.Entitlement, types []structs.MachineType) Promises {
	return Promises{
		Entitlements: replace(p.Entitlements, entitlements, func(e structs.Entitlement) string { return e.Name }),
		MachineTypes: replace(p.MachineTypes, types, func(t structs.MachineType) string { return t.Name }),
	}
}

func replace[T any](old, added []T, name func(T) string) []T {
	replaced := map[string]bool{}
	for _, item := range added {
		replaced[name(item)] = true
	}
	return append(slices.DeleteFunc(slices.Clone(old), func(item T) bool { return replaced[name(item)] }), added...)
}

// problem is some promises, as demands on a fleet's classes.
type problem struct {
	*layout
	// each is what one machine of a class offers, and offering has the classes that offer any of a resource.
	each     []vector
	offering [resources]set

	// specs are in the order of their names, and so are each parent's children.
	specs    []*structs.Entitlement
	children map[string][]*structs.Entitlement
	demands  []*demand
	// scopes are remembered because most entitlements have the same few.
	scopes map[string][]set
}

func newProblem(l *layout, promises Promises) *problem {
	p := &problem{layout: l, children: map[string][]*structs.Entitlement{}, scopes: map[string][]set{}}
	p.measure(promises.MachineTypes)

	for i := range promises.Entitlements {
		p.specs = append(p.specs, &promises.Entitlements[i])
	}
	slices.SortFunc(p.specs, func(a, b *structs.Entitlement) int { return cmp.Compare(a.Name, b.Name) })
	for _, spec := range p.specs {
		if spec.Parent != "" {
			p.children[spec.Parent] = append(p.children[spec.Parent], spec)
		}
	}

	for _, spec := range p.specs {
		switch {
		case spec.Parent != "":
		case len(spec.Quotas) == 0:
			p.add(&demand{owner: spec, terms: p.childTerms(spec)})
		default:
			for i, scope := range p.scopesOf(spec) {
				p.add(p.quotaDemand(spec, &spec.Quotas[i], scope))
			}
		}
	}
	return p
}

func (p *problem) newSet() set { return newSet(len(p.kinds)) }

func (p *problem) measure(types []structs.MachineType) {
	speeds := map[string]structs.RRU{}
	for _, machineType := range types {
		speeds[machineType.Name] = machineType.RRU
	}
	for r := range p.offering {
		p.offering[r] = p.newSet()
	}

	for class, like := range p.kinds {
		each := vector{1, int64(cmp.Or(speeds[like.machineType], structs.WholeRRU)), like.cpu, like.memory, like.gpu}
		p.each = append(p.each, each)
		for r, amount := range each {
			if amount > 0 {
				p.offering[r].add(class)
			}
		}
	}
}

// scopesOf returns, for each quota of the entitlement, the classes that count against it.
func (p *problem) scopesOf(spec *structs.Entitlement) []set {
	key := fmt.Sprint(spec.Datacenters)
	for i := range spec.Quotas {
		key += "|" + spec.Quotas[i].Where()
	}
	if scopes, found := p.scopes[key]; found {
		return scopes
	}

	scopes := make([]set, len(spec.Quotas))
	for i := range scopes {
		scopes[i] = p.newSet()
	}
	for class, like := range p.kinds {
		if i := structs.QuotaFor(spec.Quotas, like.region, like.machineType); i >= 0 && spec.Pins(like.region, like.datacenter) {
			scopes[i].add(class)
		}
	}
	p.scopes[key] = scopes
	return scopes
}

func (p *problem) quotaDemand(spec *structs.Entitlement, quota *structs.Quota, scope set) *demand {
	d := &demand{owner: spec, quota: quota, either: countsMachines(quota)}
	bounds, counted := boundsOf(quota), sizes
	if d.either {
		counted = []resource{machines, rru}
	}

	slowest := int64(0)
	if bounds[rru] != unbounded {
		scope, slowest = p.noFasterThan(scope, bounds[rru])
	}

	for _, r := range counted {
		switch {
		case bounds[r] == 0 && d.either:
			return &demand{}
		case bounds[r] > 0:
			t := term{where: describe(quota, spec), scope: scope, resource: r, promised: bounds[r], need: bounds[r]}
			if r == rru && slowest > 0 {
				// What is left of the quota need not be covered once no machine fits in it.
				t.need -= slowest - 1
			}
			d.terms = append(d.terms, t)
		}
	}
	return d
}

// noFasterThan returns the classes of which a quota of so many rru admits a machine, and the speed of the slowest.
func (p *problem) noFasterThan(scope set, most int64) (admitted set, slowest int64) {
	admitted = p.newSet()
	for class := range scope.all() {
		if speed := p.each[class][rru]; speed <= most {
			admitted.add(class)
			slowest = min(cmp.Or(slowest, speed), speed)
		}
	}
	return admitted, slowest
}

func (p *problem) add(d *demand) {
	if len(d.terms) == 0 {
		return
	}
	d.classes = p.newSet()
	for _, t := range d.terms {
		d.classes.addCommon(t.scope, p.offering[t.resource])
	}
	p.demands = append(p.demands, d)
}

// total returns what all the machines of the classes offer.
func (p *problem) total(scope set, r resource) (sum int64) {
	for class := range scope.all() {
		sum = plus(sum, times(p.each[class][r], p.counts[class]))
	}
	return sum
}

// describe says which machines a quota of the entitlement is for, such as "in us-east (pinned to dc1)".
func describe(quota *structs.Quota, spec *structs.Entitlement) string {
	if len(spec.Datacenters) == 0 {
		return quota.Where()
	}
	return quota.Where() + " (pinned to " + strings.Join(spec.Datacenters, ", ") + ")"
}
