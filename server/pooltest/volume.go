package pooltest

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// keepVolumes has an agent that is up make and delete the volumes that it has been told to.
func (w *World) keepVolumes() bool {
	for owner := range w.Shard.State().Owners() {
		for machine := range owner.Machines() {
			for _, ref := range machine.Volumes {
				volume := owner.VolumeOf(ref)
				deleted := volume.Deleting && !owner.Relative(ref.Entitlement).InUse(volume)
				if machine.Down() || (volume.Made && !deleted) {
					continue
				}

				task := structs.TaskID{Entitlement: ref.Entitlement, Job: volume.Job, Index: volume.Index}
				found := shard.VolumeFinding{Task: task, Name: volume.Name, ID: volume.ID, Present: !deleted, Deleted: deleted}
				commit(w, w.Shard, &shard.RecordVolumes{Machine: machine.ID, Findings: []shard.VolumeFinding{found}}, nil)
				return true
			}
		}
	}
	return false
}
