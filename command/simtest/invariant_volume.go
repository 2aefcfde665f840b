package simtest

import (
	"slices"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markVolumeKept    = newMark("a new placement gets the volume that its index had")
	markVolumeRebuilt = newMark("a task leaves a rebuildable volume on a lost machine")
	markVolumeDeleted = newMark("an agent deletes a volume that has held data")
)

// volumeBooks has what the processes and the operators have done with volumes.
type volumeBooks struct {
	invariant

	// written has those that a process has had, and doomed those whose deletion an operator has been told of.
	written, doomed map[peer.VolumeID]bool
	// last has each index's newest.
	last map[structs.TaskID]keptVolume
}

type keptVolume struct {
	id      peer.VolumeID
	machine string
}

// watchVolumes checks that an index keeps its volume unless an operator deletes it or its data can be rebuilt,
// that nothing else removes one, and that one which has held data is never made again.
func watchVolumes(v invariant) {
	b := &volumeBooks{
		invariant: v, written: map[peer.VolumeID]bool{}, doomed: map[peer.VolumeID]bool{}, last: map[structs.TaskID]keptVolume{},
	}
	v.on.changed.add(func(c *change) {
		b.checkRecords(c)
		for _, held := range c.begun {
			b.checkPlacement(held)
		}
	})

	v.on.started.add(func(r *run) {
		for _, id := range r.volumes {
			b.written[id] = true
		}
	})
	v.on.volume.add(b.checkDisk)
}

func (b *volumeBooks) checkRecords(c *change) {
	var deletion structs.DeleteVolumesResponse
	if _, deletes := c.entry.command.(*shard.DeleteVolumes); deletes {
		_ = fsm.DecodeAnswer(c.entry.answer, &deletion) // A refusal names none.
	}

	for key, volume := range c.before.VolumesAfter("") {
		task := structs.TaskID{Entitlement: c.after.Name, Job: volume.Job, Index: volume.Index}
		id := peer.VolumeID{Task: task, Name: volume.Name, ID: volume.ID}
		b.doomed[id] = b.doomed[id] || slices.ContainsFunc(deletion.Volumes, func(named structs.VolumeStatus) bool {
			return named.TaskID == task && named.CreatedAt.Equal(volume.CreatedAt)
		})

		if c.after.VolumeOf(shard.VolumeRef{Entitlement: c.after.Name, Key: key}) == nil && !b.doomed[id] {
			b.fail("the volume of %s is forgotten, and nobody deleted it", task)
		}
	}
}

func (b *volumeBooks) checkPlacement(held holder) {
	if len(held.spec().Volumes) == 0 {
		return
	}

	id := peer.VolumeID{Task: held.task, Name: held.spec().Volumes[0].Name, ID: held.record.Placement.Volumes[0]}
	now := keptVolume{id: id, machine: held.record.Placement.Machine}
	rebuildable := slices.ContainsFunc(newestOf(held.job).Volumes, func(volume structs.Volume) bool { return volume.Rebuildable })

	switch last, had := b.last[held.task]; {
	case !had || (b.doomed[last.id] && last.id != id):
	case last == now && !b.doomed[id]:
		b.mark(markVolumeKept)
	case last.id != id && rebuildable && isDown(held.member.Machine(last.machine)):
		b.mark(markVolumeRebuilt)
	default:
		b.fail("%s gets the volume %+v, and its index had %+v", held.stay, now, last)
	}
	b.last[held.task] = now
}

func (b *volumeBooks) checkDisk(change volumeChange) {
	switch {
	case !change.deleted && b.written[change.id]:
		b.fail("%s makes %v anew, which has held data", change.machine.name, change.id)
	case !change.deleted:
		return
	case !b.doomed[change.id]:
		b.fail("%s deletes %v, and nobody asked", change.machine.name, change.id)
	}

	for r := range change.machine.processes() {
		if slices.Contains(r.volumes, change.id) {
			b.fail("%s deletes the volume of %v, which still runs", change.machine.name, r.Key)
		}
	}
	b.markIf(b.written[change.id], markVolumeDeleted)
}

// keepsVolumes reports whether a machine has any.
func keepsVolumes(machine *shard.Machine) bool { return len(machine.Volumes) > 0 }

// comesHome reports whether an index has a volume, so that it is placed by that and by no rule.
func comesHome(e *shard.Entitlement, job *shard.Job, index int) bool {
	for _, volume := range e.VolumesAfter("") {
		if volume.Job == job.Name && volume.Index == index && !volume.Deleting && !volume.Abandoned {
			return true
		}
	}
	return false
}
