package structs

import (
	"cmp"
	"slices"
	"time"
)

// The defaults and limits of an autoscale block.
const (
	defaultShrinkAfter = Duration(5 * time.Minute)
	MinShrinkAfter     = Duration(10 * time.Second)
	maxShrinkAfter     = Duration(24 * time.Hour)
	MaxStartUp         = Duration(time.Hour)

	minShare = 0.01
	// maxShareOfCap leaves room above a target, since only a load that shows there makes a job grow.
	maxShareOfCap = 0.9
)

// The names of the signals that are not metrics.
const (
	SignalCPU    = "cpu"
	SignalMemory = "memory"
)

// Autoscale has a service's count follow its load. With several targets, the one that needs the most tasks wins.
type Autoscale struct {
	// Min is the fewest tasks. It may be 0 if a metric is posted.
	Min *int `json:"min,omitempty"`
	// Max is the most tasks.
	Max int `json:"max,omitempty"`

	// CPU is the share of its request that a task should use.
	CPU float64 `json:"cpu,omitempty"`
	// Memory is the share of its request that a task should use.
	Memory float64 `json:"memory,omitempty"`
	// Metrics are other measures of the load.
	Metrics []Metric `json:"metrics,omitempty"`

	// ShrinkAfter is how long the load must have needed fewer tasks before any is stopped.
	ShrinkAfter Duration `json:"shrink_after,omitempty"`
	// Predict has the job grow ahead of the daily and weekly patterns of its load.
	Predict *bool `json:"predict,omitempty"`
	// StartUp is the least time to allow for a new task to become useful. A longer one that has been measured takes its place.
	StartUp Duration `json:"start_up,omitempty"`
}

// Bound returns the count that is nearest to the given one and within Min and Max. With no block, that is the same.
func (a *Autoscale) Bound(count int) int {
	if a == nil {
		return count
	}
	return min(max(count, *a.Min), a.Max)
}

// Metric returns the named metric, or nil.
func (a *Autoscale) Metric(name string) *Metric {
	if a != nil {
		if at := slices.IndexFunc(a.Metrics, func(metric Metric) bool { return metric.Name == name }); at >= 0 {
			return &a.Metrics[at]
		}
	}
	return nil
}

func (a *Autoscale) withDefaults() *Autoscale {
	if a == nil {
		return nil
	}

	whole := *a
	whole.Min, whole.Predict = cmp.Or(a.Min, new(defaultCount)), cmp.Or(a.Predict, new(true))
	whole.ShrinkAfter, whole.Metrics = cmp.Or(a.ShrinkAfter, defaultShrinkAfter), slices.Clone(a.Metrics)
	for i := range whole.Metrics {
		whole.Metrics[i].fillDefaults()
	}
	return &whole
}

func (j *Job) validateAutoscale(p *problems) {
	a := j.Autoscale
	switch {
	case a == nil:
		return
	case j.Type != JobService:
		p.invalid("autoscale", "applies only to service jobs")
		return
	case j.Gang:
		p.invalid("autoscale", "does not apply to a gang, whose tasks are placed all or none")
	case a.CPU == 0 && a.Memory == 0 && len(a.Metrics) == 0:
		p.invalid("autoscale", "has no target; give cpu, memory or a metric block")
	}

	a.validateBounds(p, j.Count)
	checkShare(p, "autoscale.cpu", a.CPU)
	checkShare(p, "autoscale.memory", a.Memory)
	if limit := j.Resources.CPUMax; limit > 0 && a.CPU <= 1 && a.CPU*float64(j.Resources.CPU) > maxShareOfCap*float64(limit) {
		p.invalid("autoscale.cpu", "is %v, which no task could pass by enough under a cpu_max of %s; lower it, or raise the cap", a.CPU, limit)
	}
	a.validateMetrics(p, j.Ports)
	checkRange(p, "autoscale.shrink_after", a.ShrinkAfter, MinShrinkAfter, maxShrinkAfter)
	checkRange(p, "autoscale.start_up", a.StartUp, 0, MaxStartUp)
	if a.StartUp != 0 && a.Predict != nil && !*a.Predict {
		p.invalid("autoscale.start_up", "says how far ahead to predict, and predict is false")
	}
}

func (a *Autoscale) validateBounds(p *problems, count *int) {
	least, before := *cmp.Or(a.Min, new(defaultCount)), len(*p)
	if checkRange(p, "autoscale.min", least, 0, MaxCount); a.Max == 0 {
		p.invalid("autoscale.max", "is missing; give the most tasks that the job may have")
	} else {
		checkRange(p, "autoscale.max", a.Max, 1, MaxCount)
	}

	switch {
	case len(*p) > before:
	case least > a.Max:
		p.invalid("autoscale.min", "is %d, which is above autoscale.max, %d", least, a.Max)
	case least == 0 && !slices.ContainsFunc(a.Metrics, Metric.Posted):
		p.invalid("autoscale.min", "is 0, and with no task nothing would measure the load; give 1 or more, or a metric that is posted")
	case count != nil && (*count < least || *count > a.Max):
		p.invalid("count", "is %d, and autoscale allows from %d to %d; leave it out to start with autoscale.min", *count, least, a.Max)
	}
}

func checkShare(p *problems, field string, share float64) {
	if within := share >= minShare && share <= 1; share != 0 && !within {
		p.invalid(field, "is %v; it is a share of the request, from %v to 1, such as 0.6", share, minShare)
	}
}
