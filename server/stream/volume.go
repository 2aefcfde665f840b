package stream

import (
	"context"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

func volumesOf(owner *shard.Entitlement, machine *shard.Machine) (volumes []peer.Volume) {
	for _, ref := range machine.Volumes {
		volume := owner.VolumeOf(ref)
		task := structs.TaskID{Entitlement: ref.Entitlement, Job: volume.Job, Index: volume.Index}
		volumes = append(volumes, peer.Volume{
			VolumeID: peer.VolumeID{Task: task, Name: volume.Name, ID: volume.ID},
			Made:     volume.Made, Missing: volume.Missing, Used: volume.Used,
			Delete: volume.Deleting && !owner.Relative(ref.Entitlement).InUse(volume),
		})
	}
	return volumes
}

// RecordVolumes returns the command that logs an agent's findings. Whatever the agent sent, it is bounded in size.
func RecordVolumes(message *peer.VolumeFindings) *shard.RecordVolumes {
	command := &shard.RecordVolumes{Machine: message.Machine}
	for _, found := range message.Findings[:min(len(message.Findings), peer.MaxVolumeFindings)] {
		task := found.Task
		task.Entitlement, task.Job = clip(task.Entitlement, structs.MaxNameLength), clip(task.Job, structs.MaxNameLength)
		command.Findings = append(command.Findings, shard.VolumeFinding{
			Task: task, Name: clip(found.Name, structs.MaxNameLength), ID: found.ID,
			Present: found.Present, Used: found.Used, Deleted: found.Deleted,
		})
	}
	return command
}

// reportVolumes commits on the side. It drops a message that comes while another is under way: the agent repeats it.
func (s *session) reportVolumes(ctx context.Context, message *peer.VolumeFindings) error {
	if err := s.speaksFor(message.Machine); err != nil {
		return err
	}
	record := s.Replicas.Root.Store.State().Machines.Get(message.Machine)
	if record == nil || record.Owner == "" || s.reportingVolumes.Swap(true) {
		return nil
	}

	go func() {
		defer s.reportingVolumes.Store(false)
		ctx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		if err := fsm.Commit(ctx, s.Replicas.Home(record.Owner), fsm.Origin{}, RecordVolumes(message), nil); err != nil {
			s.Logger.Debug("what an agent says of its volumes cannot be stored yet", "error", err)
		}
	}()
	return nil
}
