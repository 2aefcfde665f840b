package shard

import (
	"slices"

	"github.com/twine/twine/structs"
)

// Anchored reports whether the task is placed with volumes that its index is to keep.
func (t *Task) Anchored() bool { return len(t.Placement.Volumes) > 0 && !t.Placement.Adrift }

// StaysPut reports whether the task's next run must be on the machine that it has now.
func (j *Job) StaysPut(task *Task) bool { return task.Anchored() && len(j.Newest().Spec.Volumes) > 0 }

// Home returns the one machine on which an index may run the version, or nil if any will do.
func (e *Entitlement) Home(job *Job, version *Version, index int) *Machine {
	if len(version.Spec.Volumes) == 0 {
		return nil
	}
	volumes := e.CurrentVolumes(job.Name, index)
	if len(volumes) == 0 {
		return nil
	}

	// A machine that is down for a window is expected back.
	home := e.Machine(volumes[0].Machine)
	if home.Lost() && !home.Outages.Closed() && !slices.ContainsFunc(volumes, version.mustKeep) &&
		!slices.ContainsFunc(volumes, job.Newest().mustKeep) {
		return nil
	}
	return home
}

func (v *Version) mustKeep(volume *Volume) bool {
	rebuildable := func(spec structs.Volume) bool { return spec.Name == volume.Name && spec.Rebuildable }
	return !slices.ContainsFunc(v.Spec.Volumes, rebuildable)
}

// AtHome returns the version as it bears on the index's Home: its volumes are only what they would grow by.
func (e *Entitlement) AtHome(job *Job, version *Version, index int) *Version {
	if len(version.Spec.Volumes) == 0 {
		return version
	}

	homed := *version
	homed.Spec.Volumes = slices.Clone(version.Spec.Volumes)
	for _, volume := range e.CurrentVolumes(job.Name, index) {
		for i := range homed.Spec.Volumes {
			if wanted := &homed.Spec.Volumes[i]; wanted.Name == volume.Name {
				wanted.Size = max(0, wanted.Size-volume.Size)
			}
		}
	}
	return &homed
}

// Receives reports whether tasks may start with their volumes on the machine. A cordon or a drain does not keep them off.
func (m *Machine) Receives() bool {
	return !m.Room.ForSystem().Down && !m.Reshaping() && !m.Outages.Closed()
}

// Vacating reports whether only system tasks keep a machine with volumes from taking another profile where it is.
func (m *Machine) Vacating() bool { return m.Anchors() && m.tenants == 0 && m.Reshaping() }

// attach returns the ids of the volumes for a placing that has been admitted, and records those that are new.
func (tx *txn) attach(job *Job, placing Placing) (ids []uint64) {
	wanted := job.Version(placing.Version).Spec.Volumes
	if len(wanted) == 0 {
		return nil
	}

	existing := map[string]*Volume{}
	for _, volume := range tx.CurrentVolumes(job.Name, placing.Index) {
		if volume.Machine == placing.Machine {
			existing[volume.Name] = volume
			continue
		}
		tx.editVolume(volume, func(v *Volume) { v.Abandoned = true })
		tx.volumeEvent("volume.abandoned", volume, "is left behind, since the machine is lost and the job can rebuild it")
	}

	for _, spec := range wanted {
		volume := existing[spec.Name]
		if volume != nil {
			tx.editVolume(volume, func(v *Volume) { v.Size = spec.Size })
		} else {
			volume = &Volume{
				Job: job.Name, Index: placing.Index, Name: spec.Name, ID: tx.newID(), Machine: placing.Machine, Size: spec.Size, CreatedAt: tx.step.Now,
			}
			tx.replaceVolume(nil, volume)
			tx.volumeEvent("volume.created", volume, "is new, and empty")
		}
		ids = append(ids, volume.ID)
	}
	return ids
}
