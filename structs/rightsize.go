package structs

import (
	"cmp"
	"time"
)

// The defaults and limits of a rightsize block.
const (
	defaultObserve = Duration(24 * time.Hour)
	minObserve     = Duration(10 * time.Second)
	maxObserve     = Duration(7 * 24 * time.Hour)
)

// Rightsize has a job's requests follow its recommendation, each time as a rollout.
type Rightsize struct {
	// Observe is how much usage must have been seen, and how long a version must have stood, before its requests are changed.
	Observe Duration `json:"observe,omitempty"`
	// MinCPU and MaxCPU bound the request. Zero is no bound.
	MinCPU CPU `json:"min_cpu,omitempty"`
	MaxCPU CPU `json:"max_cpu,omitempty"`
	// MinMemory and MaxMemory bound the request. Zero is no bound.
	MinMemory Bytes `json:"min_memory,omitempty"`
	MaxMemory Bytes `json:"max_memory,omitempty"`
}

// Requests are the two resources that are recommended.
type Requests struct {
	CPU    CPU   `json:"cpu"`
	Memory Bytes `json:"memory"`
}

// Requests returns the task's.
func (r TaskResources) Requests() Requests { return Requests{CPU: r.CPU, Memory: r.Memory} }

// Recommendation is what each of a job's tasks had better ask for. A request that is good enough stays as it is.
type Recommendation struct {
	Requests

	// Reason says what was measured.
	Reason string `json:"reason"`
	// Observed is how much usage it rests on.
	Observed Duration `json:"observed"`
}

// JobUsageHistory is what is stored of a job's usage, with what follows from it.
type JobUsageHistory struct {
	UsageHistory

	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// Requests are those of the newest version, and Submitted those of its file if rightsize has changed them.
	Requests  Requests  `json:"requests"`
	Submitted *Requests `json:"submitted,omitempty"`
	// Recommended is left out while there is nothing better to ask for.
	Recommended *Recommendation `json:"recommended,omitempty"`
}

func (r *Rightsize) withDefaults() *Rightsize {
	if r == nil {
		return nil
	}
	whole := *r
	whole.Observe = cmp.Or(r.Observe, defaultObserve)
	return &whole
}

func (j *Job) validateRightsize(p *problems) {
	r := j.Rightsize
	switch {
	case r == nil:
		return
	case j.Type != JobService:
		p.invalid("rightsize", "applies only to service jobs")
		return
	case j.Autoscale != nil && j.Autoscale.CPU != 0 && j.Autoscale.Memory != 0:
		p.invalid("rightsize", "has nothing to change, since autoscale has targets for both cpu and memory")
	}

	checkRange(p, "rightsize.observe", r.Observe, minObserve, maxObserve)
	checkBounds(p, SignalCPU, r.MinCPU, r.MaxCPU, j.Resources.CPU, MaxCPU, j.Autoscale != nil && j.Autoscale.CPU != 0)
	checkBounds(p, SignalMemory, r.MinMemory, r.MaxMemory, j.Resources.Memory, MaxMemory, j.Autoscale != nil && j.Autoscale.Memory != 0)
}

func checkBounds[T ~int64](p *problems, resource string, least, most, request, limit T, targeted bool) {
	lower, upper := "rightsize.min_"+resource, "rightsize.max_"+resource
	checkRange(p, lower, least, 0, limit)
	checkRange(p, upper, most, 0, limit)

	switch {
	case targeted && (least != 0 || most != 0):
		p.invalid("rightsize", "leaves %s alone, since autoscale has a target for it; remove its bounds", resource)
	case most > 0 && least > most:
		p.invalid(lower, "is %v, which is above %s, %v", least, upper, most)
	case request < least:
		p.invalid(lower, "is %v, which is above resources.%s, %v", least, resource, request)
	case most > 0 && request > most:
		p.invalid(upper, "is %v, which is below resources.%s, %v", most, resource, request)
	}
}

// Bound returns the requests that are nearest to the given ones, and that the block and a cap of cpuMax allow. It may be nil.
func (r *Rightsize) Bound(requests Requests, cpuMax CPU) Requests {
	bounds := cmp.Or(r, &Rightsize{})
	return Requests{
		CPU:    min(max(requests.CPU, bounds.MinCPU), cmp.Or(bounds.MaxCPU, MaxCPU), cmp.Or(cpuMax, MaxCPU)),
		Memory: min(max(requests.Memory, bounds.MinMemory), cmp.Or(bounds.MaxMemory, MaxMemory)),
	}
}
