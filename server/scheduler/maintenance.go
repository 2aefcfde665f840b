package scheduler

import (
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// stopsForWindow returns the id of the window for which a task is to stop, or "". Like a drain,
// a window takes the place of some other causes at once, and of all at its start.
func (p *planner) stopsForWindow(task *shard.Task, other structs.Cause) string {
	if !task.Placed() || task.Placement.Unconfirmed || p.stopsAtOnce() || other == structs.CauseRelease {
		return ""
	}
	window := p.machineOf(task).Outages.Current()
	if window == nil || !window.State.Closed() {
		return ""
	}

	from, stops := p.job.StopsFrom(task, window)
	if stops && p.reached(from) && (p.reached(window.Start) || p.yieldsToDrain(other)) {
		return window.ID
	}
	return ""
}

// evacuates reports whether a stop takes its task off a machine that goes out of service.
func (p *planner) evacuates(s stop) bool {
	return s.cause.Evacuates() || (s.cause == structs.CauseMaintenance && !p.job.ComesBack(s.task, p.machineOf(s.task)))
}

// planParked starts a task again where it stopped for a window, once the machine is back. Ending the old placement
// and making the new are one step, so no other task can get the room. One that cannot come back is placed like any other.
func (p *planner) planParked(index int, task *shard.Task) {
	machine := p.machineOf(task)
	window, stays := machine.Outages.Current(), p.pinnedDown(task)
	room := &machine.Room
	if stays {
		room = room.ForSystem()
	}

	wanted := p.job.Wants(index) && !p.job.MovesOut(task) && !machine.Departing() && (stays || !machine.Evacuated())
	if wanted && (p.job.Suspended || window != nil && (window.State.Closed() || room.Down)) {
		return
	}

	p.plan.Drop = append(p.plan.Drop, target(index, task))
	p.bytes -= stepBytes

	if version := VersionFor(p.job, task, p.halted()); wanted && !room.Down && p.takesSamePlace(task, version) &&
		(len(version.Spec.Volumes) == 0 || (task.Anchored() && machine.Receives())) {
		held := &task.Placement
		p.resumed = append(p.resumed, shard.Placing{
			Index: index, After: held.ID, Version: version.Number, Machine: machine.ID, Ports: held.Ports, GPUs: held.GPUs, Borrowed: held.Borrowed,
		})
		p.bytes -= placingBytes(version)
	}
}

// takesSamePlace reports whether a version needs just what the task holds, under the same rules.
func (p *planner) takesSamePlace(task *shard.Task, version *shard.Version) bool {
	old, next := &p.job.Version(task.Version).Spec, &version.Spec
	return reflect.DeepEqual(old.Resources, next.Resources) && reflect.DeepEqual(old.Ports, next.Ports) &&
		slices.Equal(old.Volumes, next.Volumes) &&
		reflect.DeepEqual(old.Placement, next.Placement) && p.allocator.Meets(p.job, p.machineOf(task))
}
