package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// watchCounters checks all that the shard derives from its records against a recount, also after a restore.
func watchCounters(v invariant) {
	v.on.changed.add(func(c *change) { v.recount(c.before, c.after) })

	v.on.restored.add(func(r *replica) {
		if state, ofShard := r.state().(*shard.State); ofShard {
			for e := range state.Entitlements() {
				v.recount(nobody, e)
			}
		}
	})
}

func (v invariant) recount(before, after *shard.Entitlement) {
	wanted := 0
	for job := range after.Jobs() {
		wanted += job.Count
		if tally := tallyOf(job); tally != job.Tally {
			v.fail("job %s counts %+v, and has %+v", job.Name, job.Tally, tally)
		}
	}

	room := structs.MaxEntitlementTasks - wanted
	if after.CheckGrowth(room) != nil || after.CheckGrowth(room+1) == nil {
		v.fail("entitlement %s does not count the %d tasks that its jobs want", after.Name, wanted)
	}

	spent := spendingIn(after, nil)
	for at, used := range after.Usage().ByQuota {
		if sum := spent[quotaKey{after.Name, at}]; sum != (structs.Amount{CPU: used.CPU, Memory: used.Memory, GPU: used.GPU}) {
			v.fail("entitlement %s counts %+v against quota %d, and has %+v", after.Name, used, at, sum)
		}
	}
	if after.Spec.Parent != "" {
		return
	}

	held := slices.Collect(tenants(after))
	for machine := range after.Machines() {
		v.recountMachine(machine, held, before)
	}
}

func tallyOf(job *shard.Job) (tally shard.Tally) {
	add := func(counter *int, counts bool) {
		if counts {
			*counter++
		}
	}

	for _, task := range job.Tasks() {
		placement := &task.Placement
		add(&tally.Known, true)
		add(&tally.Placed, isPlaced(task))
		add(&tally.Running, placement.Run.State == structs.TaskRunning && !placement.Unconfirmed && !toldToStop(task))
		add(&tally.Healthy, isHealthy(task))
		add(&tally.Unconfirmed, placement.Unconfirmed)
		add(&tally.Succeeded, task.Outcome == structs.TaskSucceeded)
		add(&tally.Failed, task.Outcome == structs.TaskFailed)
		add(&tally.Borrowed, placement.Borrowed)
		add(&tally.Suspended, placement.Run.Suspended && !placement.Unconfirmed && !toldToStop(task))
		add(&tally.Preempted, task.Operation != nil && task.Operation.Cause == structs.CausePreempt)
		add(&tally.Drained, toldToStop(task) && !task.Operation.KeepsPlace &&
			(slices.Contains([]structs.Cause{structs.CauseDrain, structs.CauseMaintenance, structs.CauseProfile}, task.Operation.Cause)))
	}
	return tally
}

func (v invariant) recountMachine(machine *shard.Machine, all []holder, before *shard.Entitlement) {
	var total load
	var refs []structs.TaskID
	for _, held := range all {
		if held.record.Placement.Machine == machine.ID {
			total.add(held.spec(), held.record.Placement.Ports, held.record.Placement.GPUs)
			refs = append(refs, held.task)
		}
	}

	slices.SortFunc(refs, shard.CompareTasks)
	_, idle := total.cores(machine.Facts)
	total.used.CPU += idle

	room := machine.Room
	if room.Used != total.used || room.Tasks != len(refs)-total.guests || room.Slack.Reclaimed != total.reclaimed ||
		room.Slack.Tasks != total.guests || room.Slack.Estimate != machine.Offer.Slack || !slices.Equal(machine.Tasks, refs) {
		v.fail("%s lists %v in %+v, and has %v that take %+v", machine.Name, machine.Tasks, room, refs, total.used)
	}
	departing := isDeparting(machine) && (machine.Returning || !machine.Anchors()) // Root may recall it before it hears of a volume.
	unattended := isDown(machine) || machine.Restarting || departing || len(machine.Unavailable) > 0
	if room.Capacity != machine.Facts.Capacity || room.Users != machine.Facts.Root || room.Down != unattended {
		v.fail("%s offers %+v, which is not what its record says", machine.Name, room)
	}
	if machine == before.Machine(machine.ID) {
		return
	}

	// The room shows its ports only by what it refuses, so it must have no other reason to.
	room.Down, room.Used = false, structs.Resources{}
	for _, port := range slices.Concat(total.ports, loadOn(before, machine.ID, nil).ports) {
		taken := room.Check(&structs.TaskSpec{Ports: []structs.Port{{Static: port}}}, []int{port}, nil) == fit.PortTaken
		if taken != slices.Contains(total.ports, port) {
			v.fail("%s is wrong about port %d: its tasks hold %v", machine.Name, port, total.ports)
		}
	}
}
