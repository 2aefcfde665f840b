// Package power says what a machine draws, and holds its runs to the caps that the servers order, or with no
// servers to its share. Its core is pure, and the Governor does the I/O. It must not know of power domains, or how a run is run.
package power

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// observation is one look at the machine.
type observation struct {
	sensors.Readings

	// runs are the live ones. They are unknown if there is a runsProblem.
	runs        []Run
	runsProblem string
	// cannotCap says why the runs' CPU cannot be capped.
	cannotCap string
	// packageLimit is the sum of the RAPL limits that the agent has in force, or 0.
	packageLimit structs.Watts
}

// enforcement is what is to be in force.
type enforcement struct {
	// quotas are only those that differ from what is.
	quotas []supervisor.Cap
	// packages has the RAPL limits by zone. It is empty when the original ones are due.
	packages map[string]structs.Watts
}

// core reads no clock and does no I/O.
type core struct {
	capacity structs.Resources
	// own is the model until an order has one.
	own structs.PowerModel

	order     peer.PowerOrder
	orderedAt time.Time
	// alone decides ownCaps while orders are overdue.
	alone   *capping.Controller
	ownCaps []capping.Cap

	// looks counts up to the two observations that make a rate.
	looks      int
	observedAt time.Time
	last       observation
	uses       []use
	estimator  estimator
	draw       draw
	limiter    limiter
}

// newCore takes the stored order, which may be the zero one, as if it had just come.
func newCore(now time.Time, facts *structs.Facts, stored peer.PowerOrder) *core {
	c := &core{capacity: facts.Capacity, own: structs.PowerModelOf(facts, nil)}
	c.hear(now, stored)
	return c
}

func (c *core) hear(now time.Time, order peer.PowerOrder) {
	if order.Model.Span() <= 0 {
		order.Model = c.own
	}
	if order.Model != c.estimator.model {
		c.estimator = estimator{model: order.Model, capacity: c.capacity}
	}
	c.order, c.orderedAt, c.alone, c.ownCaps = order, now, nil, nil
}

func limited(order *peer.PowerOrder) bool { return order.Share > 0 || len(order.Caps) > 0 }

// ready reports whether there is anything to report or to decide by. Until then, what an earlier agent enforced stays.
func (c *core) ready() bool { return c.looks >= 2 }

// due returns when the next observation is wanted. A report that is wanted at once needs a recent one.
func (c *core) due(reportWanted bool) time.Time {
	if reportWanted || limited(&c.order) || !c.ready() {
		return c.observedAt.Add(peer.PowerInterval)
	}
	return c.observedAt.Add(peer.LoadInterval)
}

func (c *core) observe(now time.Time, seen observation) {
	passed := now.Sub(c.observedAt)
	if seen.runsProblem == "" {
		c.uses = usesOf(now, passed, c.uses, seen.runs)
	}
	if c.looks, c.observedAt, c.last = min(c.looks+1, 2), now, seen; !c.ready() {
		return
	}

	cpu, gpu := totals(c.uses)
	c.draw = c.estimator.estimate(now, passed, &seen, cpu, gpu)
	c.limiter.observe(now, passed, &seen, &c.draw)

	if c.order.Share > 0 && now.Sub(c.orderedAt) >= peer.OrderTimeout {
		c.alone = cmp.Or(c.alone, new(capping.Controller))
		share := capping.Domain{Limit: c.order.Share, Machines: []int{0}}
		caps, _ := c.alone.Step(now, []capping.Domain{share}, []capping.Reading{c.reading()})
		c.ownCaps = caps[0]
	}
}

// class is the live runs of one priority.
type class struct {
	capping.Class

	uses []*use
	cpu  structs.CPU
	// bound counts only if it is capped.
	bound  structs.Watts
	capped bool
}

// classes are in the order of their priorities, the lowest first.
func (c *core) classes() (classes []*class) {
	if c.last.cannotCap != "" {
		return nil
	}

	byPriority := map[int]*class{}
	for i := range c.uses {
		run := &c.uses[i]
		priority, known := c.order.Priorities[run.Key.Task.Entitlement+"/"+run.Key.Task.Job]
		if !known {
			priority = structs.MaxPriority
		}

		each := cmp.Or(byPriority[priority], &class{Class: capping.Class{Priority: priority}})
		each.uses, each.cpu, each.Throttled = append(each.uses, run), each.cpu+run.cpu, each.Throttled || run.pressing
		byPriority[priority] = each
	}

	for _, limit := range slices.Concat(c.order.Caps, c.ownCaps) {
		if each := byPriority[limit.Priority]; each != nil && (!each.capped || limit.Watts < each.bound) {
			each.bound, each.capped = max(0, limit.Watts), true
		}
	}

	total, _ := totals(c.uses)
	for _, priority := range slices.Sorted(maps.Keys(byPriority)) {
		each := byPriority[priority]
		each.Watts = c.draw.ofTasks.Part(int64(each.cpu), int64(total))
		classes = append(classes, each)
	}
	if len(classes) > 0 && c.limiter.pressed {
		classes[len(classes)-1].Throttled = true
	}
	return classes
}

func (c *core) reading() capping.Reading {
	reading := capping.Reading{Watts: c.draw.total}
	for _, each := range c.classes() {
		reading.Classes = append(reading.Classes, each.Class)
	}
	return reading
}

// report takes a problem that only the I/O knows of.
func (c *core) report(problem string) peer.PowerReport {
	problems := []string{problem, c.last.runsProblem}
	if c.last.cannotCap != "" && limited(&c.order) {
		problems = append(problems, "tasks cannot be capped: "+c.last.cannotCap)
	}
	problems = slices.DeleteFunc(append(problems, c.draw.problems...), func(text string) bool { return text == "" })
	text := strings.Join(problems, "; ")

	cpu, _ := totals(c.uses)
	return peer.PowerReport{
		Reading: c.reading(), Source: c.draw.source, CPU: loadOf(cpu, c.capacity.CPU), Network: c.last.Network,
		Problem: strings.ToValidUTF8(text[:min(len(text), maxProblemBytes)], ""),
	}
}

const maxProblemBytes = 512

func (c *core) decide(now time.Time) (wanted enforcement) {
	classes := c.classes()
	wanted.packages = c.limiter.limits(now, classes, c.last.Packages)

	// A package's limit slows all classes alike, so it stands in only for the quota of the highest.
	if len(wanted.packages) > 0 {
		classes[len(classes)-1].capped = false
	}

	price := c.estimator.price(classes)
	for _, each := range classes {
		quotas := make([]structs.CPU, len(each.uses))
		if each.capped {
			quotas = divide(coresFor(each.bound, price), each.uses)
		}
		for i, run := range each.uses {
			if differs(run.Cap, quotas[i]) {
				wanted.quotas = append(wanted.quotas, supervisor.Cap{Key: run.Key, CPU: quotas[i]})
			}
		}
	}
	return wanted
}

// noteQuotas records those that have been set, for a decision that comes before the next observation.
func (c *core) noteQuotas(quotas []supervisor.Cap) {
	set := make(map[supervisor.Key]structs.CPU, len(quotas))
	for _, quota := range quotas {
		set[quota.Key] = quota.CPU
	}
	for i := range c.uses {
		if quota, found := set[c.uses[i].Key]; found {
			c.uses[i].Cap = quota
		}
	}
}
