package structs

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The defaults and bounds of a reclaim block.
const (
	DefaultReclaimMargin  = 0.05
	maxReclaimMargin      = 0.9
	defaultReclaimObserve = Duration(30 * time.Second)
	maxReclaimObserve     = Duration(24 * time.Hour)
)

// Reclaim offers what an entitlement's tasks reserve and do not use to its opportunistic jobs, and to its children's.
type Reclaim struct {
	// Margin is the least share of what is reserved that is held back. More is, from tasks whose use has jumped.
	Margin *float64 `json:"margin,omitempty"`
	// Observe is how long a run is watched before any of its reservation is offered.
	Observe *Duration `json:"observe,omitempty"`
}

// Slack is an amount of the resources that can be reclaimed.
type Slack struct {
	CPU    CPU   `json:"cpu"`
	Memory Bytes `json:"memory"`
}

// Slack returns the part of the resources that can be reclaimed.
func (r Resources) Slack() Slack { return Slack{r.CPU, r.Memory} }

// Slack returns the part of the request that can be reclaimed.
func (r TaskResources) Slack() Slack { return Slack{r.CPU, r.Memory} }

// Add returns the sum of s and other.
func (s Slack) Add(other Slack) Slack { return Slack{s.CPU + other.CPU, s.Memory + other.Memory} }

// Sub returns s less other.
func (s Slack) Sub(other Slack) Slack { return Slack{s.CPU - other.CPU, s.Memory - other.Memory} }

// Within returns s with each resource held between zero and that of most.
func (s Slack) Within(most Slack) Slack {
	return Slack{max(0, min(s.CPU, most.CPU)), max(0, min(s.Memory, most.Memory))}
}

// String returns a text such as "1.5 cpu and 2GiB".
func (s Slack) String() string { return fmt.Sprintf("%s cpu and %s", s.CPU, s.Memory) }

func (r *Reclaim) withDefaults() *Reclaim {
	if r == nil {
		return nil
	}
	return &Reclaim{Margin: cmp.Or(r.Margin, new(DefaultReclaimMargin)), Observe: cmp.Or(r.Observe, new(defaultReclaimObserve))}
}

func (e *Entitlement) validateReclaim(p *problems) {
	switch {
	case e.Reclaim == nil:
		return
	case e.Parent != "":
		p.invalid("reclaim", "does not apply to a child, which holds no machines; set it on %s", quote(e.Parent))
		return
	}

	if margin := e.Reclaim.Margin; margin != nil && !(*margin >= 0 && *margin <= maxReclaimMargin) {
		p.invalid("reclaim.margin", "is %v; give a share from 0 to %v", *margin, maxReclaimMargin)
	}
	if e.Reclaim.Observe != nil {
		checkRange(p, "reclaim.observe", *e.Reclaim.Observe, 0, maxReclaimObserve)
	}
}

// validateOpportunistic refuses whatever an owner's task could have to wait for, or an eviction would break.
func (j *Job) validateOpportunistic(p *problems) {
	if !j.Opportunistic {
		return
	}
	refuse := func(has bool, what, why string) {
		if has {
			p.invalid("opportunistic", "cannot go with %s, since %s", what, why)
		}
	}

	refuse(j.Type == JobSystem, `type = "system"`, "not every machine has something to offer")
	refuse(j.Borrow, "borrow", "its tasks count against no quota already")
	refuse(j.Gang, "gang", "each task may be evicted alone")
	refuse(j.Lease != 0, "a lease", "its tasks are given up as soon as their machine is")
	refuse(len(j.Volumes) > 0, "a volume", "its tasks hold no machine")
	refuse(slices.ContainsFunc(j.Ports, func(port Port) bool { return port.Static != 0 }), "a static port", "another task may need that")

	const what, why = "gpu, custom, hugepages, power or exclusive in resources", "only cpu and memory are reclaimed"
	refuse(j.Resources.beyondSlack() || j.BeforeRollout != nil && cmp.Or(j.BeforeRollout.Resources, &j.Resources).beyondSlack(), what, why)
}

func (r *TaskResources) beyondSlack() bool {
	return r.GPU != 0 || r.Custom != "" || len(r.Hugepages) > 0 || r.Power != 0 || r.Exclusive
}
