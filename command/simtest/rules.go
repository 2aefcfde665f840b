package simtest

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// conditions are the expressions that users write, each with what it means.
var conditions = map[string]func(*structs.Facts) bool{
	"labels.disk == 'ssd'": func(f *structs.Facts) bool { return f.Labels["disk"] == "ssd" },
	"labels.disk != 'hdd'": func(f *structs.Facts) bool { return f.Labels["disk"] != "hdd" },
	"rack != 'r1'":         func(f *structs.Facts) bool { return f.Topology.Rack != "r1" },
	"cpu >= 2":             func(f *structs.Facts) bool { return f.Capacity.CPU >= 2*structs.Core },
}

// relocate gives the machine a place and labels, as an operator may between two boots.
func (m *machine) relocate() {
	m.facts.Topology.Datacenter, m.facts.Topology.Rack = oneOf(m.w, "east", "east", "west"), oneOf(m.w, "r1", "r2", "r3")
	m.facts.Labels = oneOf(m.w, nil, map[string]string{"disk": "hdd"}, map[string]string{"disk": "ssd"}, map[string]string{"disk": "ssd"})
}

func (u *users) withRules(file structs.Job) structs.Job {
	w, written := u.w, slices.Sorted(maps.Keys(conditions))
	level := func() structs.Level { return oneOf[structs.Level](w, "datacenter", "rack", "machine", "disk") }
	affinity := func() []structs.Affinity {
		if other := oneOf(w, u.jobs...); other.Entitlement == file.Entitlement && other.Name != file.Name {
			return []structs.Affinity{{Job: other.Name, By: level(), Required: w.chance(60)}}
		}
		return nil
	}

	file.Placement = structs.Placement{}
	if w.chance(60) {
		file.Require = []string{oneOf(w, written...)}
	}
	if file.Type == structs.JobSystem {
		return file
	}

	if w.chance(30) {
		file.Prefer = map[string]int{oneOf(w, written...): w.number(-100, 100)}
	}
	if w.chance(40) {
		file.Spread = []structs.Spread{{By: level(), MaxPer: w.number(0, 2)}}
	}
	if w.chance(40) {
		file.Near = affinity()
	}
	if w.chance(40) {
		file.Apart = affinity()
	}
	return file
}

func meets(machine *shard.Machine, spec *structs.Job) bool {
	return !slices.ContainsFunc(spec.Require, func(condition string) bool { return !conditions[condition](machine.Facts) })
}

func together(a, b *shard.Machine, level structs.Level) bool {
	switch level {
	case "datacenter":
		return a.Facts.Topology.Region == b.Facts.Topology.Region && a.Facts.Topology.Datacenter == b.Facts.Topology.Datacenter
	case "rack":
		return a.Facts.Topology == b.Facts.Topology
	case "machine":
		return a.ID == b.ID
	}
	return a.Facts.Labels[string(level)] == b.Facts.Labels[string(level)]
}

// whereabouts has, for each job, the machine of each of its tasks.
type whereabouts map[string][]*shard.Machine

// whereaboutsIn leaves out one task, which may be nil.
func whereaboutsIn(e *shard.Entitlement, except *shard.Task) whereabouts {
	where := whereabouts{}
	for held := range holders(e) {
		if held.record != except {
			where[held.task.Job] = append(where[held.task.Job], e.Machine(held.record.Placement.Machine))
		}
	}
	return where
}

// barred names the hard rule that keeps one more task of the spec off the machine, or is empty.
func (where whereabouts) barred(machine *shard.Machine, spec *structs.Job) string {
	count := func(job string, level structs.Level, downToo bool) (tasks int) {
		for _, other := range where[job] {
			if together(machine, other, level) && (downToo || !isDown(other)) {
				tasks++
			}
		}
		return tasks
	}

	switch {
	case !meets(machine, spec):
		return "require"
	case slices.ContainsFunc(spec.Spread, func(s structs.Spread) bool { return s.MaxPer > 0 && count(spec.Name, s.By, true) >= s.MaxPer }):
		return "max_per"
	case slices.ContainsFunc(spec.Near, func(a structs.Affinity) bool { return a.Required && count(a.Job, a.By, false) == 0 }):
		return "near"
	case slices.ContainsFunc(spec.Apart, func(a structs.Affinity) bool { return a.Required && count(a.Job, a.By, true) > 0 }):
		return "apart"
	}
	return ""
}
