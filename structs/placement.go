package structs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The limits on a job's placement rules.
const (
	// MaxRules bounds each of require, prefer, near and apart.
	MaxRules = 32
	// MaxSpreads bounds the spread blocks.
	MaxSpreads = 4
	// maxWeight bounds the weight of a preference, either way.
	maxWeight = 100
	// defaultAffinityWeight is the weight of a near or apart block that states none.
	defaultAffinityWeight = 50
)

// Placement says which machines a job's tasks may use, and which they prefer.
type Placement struct {
	// Require holds expressions that a machine must all meet.
	Require []string `json:"require,omitempty"`
	// Prefer gives a machine the weight of each expression that it meets.
	Prefer map[string]int `json:"prefer,omitempty"`
	Spread []Spread       `json:"spread,omitempty"`
	Near   []Affinity     `json:"near,omitempty"`
	Apart  []Affinity     `json:"apart,omitempty"`
}

// Spread asks for equally many of a job's tasks in each domain.
type Spread struct {
	// By is "region", "datacenter", "msb", "row", "rack", "machine" or a label.
	By Level `json:"by"`
	// MaxPer, if set, is the most that one domain may hold.
	MaxPer int `json:"max_per,omitempty"`
}

// Affinity relates a job's tasks to the domains that hold a task of another job of its entitlement.
type Affinity struct {
	Job string `json:"job"`
	// By is "region", "datacenter", "msb", "row", "rack", "machine" or a label.
	By Level `json:"by,omitempty"`
	// An affinity is either Required or has a Weight.
	Required bool `json:"required,omitempty"`
	Weight   int  `json:"weight,omitempty"`
}

// Level divides machines into domains. It is a level of the topology, "machine", or the name of a label.
type Level string

// LevelMachine makes each machine a domain of its own.
const LevelMachine Level = "machine"

// Levels are those that are not labels, from the widest to the narrowest.
var Levels = []Level{"region", "datacenter", "msb", "row", "rack", LevelMachine}

// Depth returns the level's place in Levels, or -1 for a label.
func (l Level) Depth() int {
	if l == "dc" {
		l = "datacenter"
	}
	return slices.Index(Levels, l)
}

// Label returns the name of the label that the level stands for. With "labels."
// before it, that can also be a name which the topology uses.
func (l Level) Label() string { return strings.TrimPrefix(string(l), "labels.") }

func (r Placement) withDefaultRules() Placement {
	r.Near, r.Apart = slices.Clone(r.Near), slices.Clone(r.Apart)
	for _, list := range [][]Affinity{r.Near, r.Apart} {
		for i := range list {
			list[i].By = cmp.Or(list[i].By, LevelMachine)
			if !list[i].Required {
				list[i].Weight = cmp.Or(list[i].Weight, defaultAffinityWeight)
			}
		}
	}
	return r
}

// validateRules checks all but the text of the expressions, which needs a compiler.
func (r *Placement) validateRules(p *problems, job *Job) {
	p.fits("require", len(r.Require), MaxRules, "expressions")
	if p.fits("prefer", len(r.Prefer), MaxRules, "expressions") {
		for _, text := range slices.Sorted(maps.Keys(r.Prefer)) {
			if weight := r.Prefer[text]; weight < -maxWeight || weight > maxWeight {
				p.invalid("prefer", "gives %s the weight %d; it must be from %d to %d", quote(text), weight, -maxWeight, maxWeight)
			}
		}
	}

	r.validateSpread(p)
	validateAffinities(p, "near", r.Near, job.Name)
	validateAffinities(p, "apart", r.Apart, job.Name)

	sizes := []int{len(r.Prefer), len(r.Spread), len(r.Near), len(r.Apart)}
	for i, field := range []string{"prefer", "spread", "near", "apart"} {
		if job.Type == JobSystem && sizes[i] > 0 {
			p.invalid(field, "does not apply to a system job, which has one task on each machine that meets require")
		}
	}
}

func (r *Placement) validateSpread(p *problems) {
	if !p.fits("spread", len(r.Spread), MaxSpreads, "blocks") {
		return
	}

	for i, spread := range r.Spread {
		path := fmt.Sprintf("spread[%d]", i)
		spread.By.validate(p, path+".by")
		checkRange(p, path+".max_per", spread.MaxPer, 0, MaxCount)

		if slices.ContainsFunc(r.Spread[:i], func(earlier Spread) bool { return earlier.By.same(spread.By) }) {
			p.invalid(path+".by", "is %s, as in an earlier block", quote(string(spread.By)))
		}
	}
}

func validateAffinities(p *problems, field string, list []Affinity, own string) {
	if !p.fits(field, len(list), MaxRules, "blocks") {
		return
	}

	for i, affinity := range list {
		path := fmt.Sprintf("%s[%d]", field, i)
		p.add(path+".job", ValidateName("job", affinity.Job))
		if affinity.Job == own {
			p.invalid(path+".job", "names the job itself; spread says how its own tasks lie")
		}
		affinity.By.validate(p, path+".by")

		if !affinity.Required {
			checkRange(p, path+".weight", affinity.Weight, 1, maxWeight)
		} else if affinity.Weight != 0 {
			p.invalid(path+".weight", "means nothing with required = true; leave one of them out")
		}
	}
}

func (l Level) same(other Level) bool {
	return l.Depth() == other.Depth() && (l.Depth() >= 0 || l.Label() == other.Label())
}

func (l Level) validate(p *problems, field string) {
	if l.Label() == "" {
		p.invalid(field, "must be region, datacenter, msb, row, rack, machine or the name of a label")
	}
	p.checkFact(field, l.Label())
}
