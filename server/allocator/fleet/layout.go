package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/structs"
)

// maxLayouts bounds the layouts that an Index keeps up to date.
const maxLayouts = 64

// maxLevels bounds the levels of a tree: a label for each spread block, and the topology down to the machine.
const maxLevels = structs.MaxSpreads + machineDepth + 1

// layout arranges the machines that are up and pass some rules. It has one tree for
// each score, whose levels are the labels to spread by and then the topology. It does
// not depend on what machines hold, so placing a task changes no layout.
type layout struct {
	key string
	// passing says that it serves one request, and that the Index does not keep it up to date.
	passing bool
	rules   *rules
	// firstTurn differs between layouts, so that new ones do not all begin with the same racks.
	firstTurn uint32
	// tiers has the highest score first.
	tiers []tier

	labels []labelLevel
	// even says, for each level of a tree, that its domains are to hold equally many tasks.
	even []bool
}

type tier struct {
	score int
	root  *node
}

type labelLevel struct {
	name    string
	domains map[string]*domain
}

// node is the part of one domain that lies in one tree. A rack has entries, and any other node children.
type node struct {
	domain *domain
	// weight is its claim to its parent's tasks: 1 at an even level, and else the sum of
	// its children's. So a datacenter with twice the MSBs gets twice the tasks.
	weight   int32
	machines int32
	// visits says whose turn it is among its rows or racks, and for a rack when its own begins.
	visits uint32
	progress
	shortage shortage

	// Both are sorted, so that a tree does not depend on the order in which machines came.
	children []*node
	entries  []*entry
}

// layoutFor returns the layout of a request's rules. One that depends on where other
// jobs are is good for only that request. Those jobs' machines are in home.
func (x *Index) layoutFor(request *Request, home *Index) *layout {
	placement := &request.Placement
	if len(placement.Near)+len(placement.Apart) > 0 {
		l := x.newLayout(request, home)
		l.passing = true
		return l
	}

	key := layoutKey(placement)
	at := slices.IndexFunc(x.layouts, func(l *layout) bool { return l.key == key })
	if at < 0 {
		at = min(len(x.layouts), maxLayouts-1)
		x.layouts = append(x.layouts[:at], x.newLayout(request, home))
		x.layouts[at].key = key
	}

	found := x.layouts[at]
	copy(x.layouts[1:], x.layouts[:at])
	x.layouts[0] = found
	return found
}

func layoutKey(placement *structs.Placement) string {
	if len(placement.Require)+len(placement.Prefer)+len(placement.Spread) == 0 {
		return ""
	}

	key := fmt.Sprintf("%q %#v", placement.Require, placement.Prefer)
	for _, spread := range placement.Spread {
		key += fmt.Sprintf(" %q", spread.By)
	}
	return key
}

func (x *Index) newLayout(request *Request, home *Index) *layout {
	l := &layout{rules: newRules(request, &x.programs, home.Machine), firstTurn: uint32(scramble(x.clock) >> 40)}
	topology := make([]bool, machineDepth+1)

	for _, spread := range request.Placement.Spread {
		if depth := spread.By.Depth(); depth >= 0 {
			topology[depth] = true
		} else {
			l.labels = append(l.labels, labelLevel{name: spread.By.Label(), domains: map[string]*domain{}})
			l.even = append(l.even, true)
		}
	}
	if !slices.Contains(topology, true) {
		topology[msbDepth] = true
	}
	l.even = append(l.even, topology...)

	entries := make([]*entry, 0, len(x.entries))
	for _, e := range x.entries {
		if !e.room.Down {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, compareEntries)
	for _, e := range entries {
		l.add(e)
	}
	return l
}

func compareEntries(a, b *entry) int { return cmp.Compare(a.id, b.id) }

func compareDomain(n *node, d *domain) int { return cmp.Compare(n.domain.name, d.name) }

func (l *layout) add(e *entry)    { l.change(e, +1) }
func (l *layout) remove(e *entry) { l.change(e, -1) }

func (l *layout) change(e *entry, by int32) {
	if !l.rules.allow(e.machine()) {
		return
	}

	score := l.scoreOf(e)
	at, found := slices.BinarySearchFunc(l.tiers, score, func(t tier, score int) int { return cmp.Compare(score, t.score) })
	if !found {
		l.tiers = slices.Insert(l.tiers, at, tier{score: score, root: &node{}})
	}

	root := l.tiers[at].root
	l.changeBelow(root, 0, e, by)
	if root.machines == 0 {
		l.tiers = slices.Delete(l.tiers, at, at+1)
	}
}

// scoreOf returns a machine's tier: by the job's preferences, and then by its chill.
func (l *layout) scoreOf(e *entry) int { return l.rules.score(e.machine())<<chillBits - e.chill }

// liking returns the part of a tier's score that comes from the preferences.
func liking(score int) int { return (score + MaxChill) >> chillBits }

// changeBelow adds or removes a machine under n, whose children are at the level.
// It returns the change in the sum of their weights.
func (l *layout) changeBelow(n *node, level int, e *entry, by int32) int32 {
	n.machines += by
	if level == len(l.even)-1 {
		if at, _ := slices.BinarySearchFunc(n.entries, e, compareEntries); by > 0 {
			n.entries = slices.Insert(n.entries, at, e)
		} else {
			n.entries = slices.Delete(n.entries, at, at+1)
		}
		return by
	}

	d := l.enter(level, e, by)
	at, found := slices.BinarySearchFunc(n.children, d, compareDomain)
	if !found {
		n.children = slices.Insert(n.children, at, &node{domain: d})
	}

	child := n.children[at]
	gained := l.changeBelow(child, level+1, e, by)
	if l.even[level] {
		gained = min(1, child.machines) - child.weight
	}
	child.weight += gained

	if child.machines == 0 {
		n.children = slices.Delete(n.children, at, at+1)
	}
	return gained
}

// enter returns the machine's domain at a level, and keeps a label's domain for as long as it has machines.
func (l *layout) enter(level int, e *entry, by int32) *domain {
	if level >= len(l.labels) {
		return e.domains[level-len(l.labels)]
	}

	d := l.labels[level].domain(e)
	if d.machines += int(by); d.machines == 0 {
		delete(l.labels[level].domains, d.name)
	}
	return d
}

func (l labelLevel) domain(e *entry) *domain {
	value := e.facts.Labels[l.name]
	if l.domains[value] == nil {
		l.domains[value] = &domain{name: value}
	}
	return l.domains[value]
}
