package shard

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// DeleteVolumes begins to delete volumes of one job, all or none. It answers with a structs.DeleteVolumesResponse.
type DeleteVolumes struct {
	Job     structs.JobID                `codec:"job"`
	Request structs.DeleteVolumesRequest `codec:"request"`
}

// Kind implements fsm.Command.
func (*DeleteVolumes) Kind() string { return "volume.delete" }

// Apply implements fsm.Command.
func (c *DeleteVolumes) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Job.Entitlement, func(tx *txn) (any, error) {
		if err := c.checkPlain(tx.Entitlement); err != nil {
			return nil, err
		}

		var answer structs.DeleteVolumesResponse
		for _, volume := range tx.volumesUnder(c.Job.Name + "/") {
			status := tx.VolumeStatus(volume)
			if !c.picks(status) {
				continue
			}
			if tx.wanted(volume) && !c.Request.Force {
				return nil, &structs.Error{Code: structs.CodeConflict, Field: "force", Message: fmt.Sprintf(
					"task %s still needs its volume %s, so nothing was deleted: "+
						"first stop the job, or use -force to have the task start again with an empty one", status.TaskID, volume.Name)}
			}

			status.State = structs.VolumeDeleting
			answer.Volumes = append(answer.Volumes, status)
			tx.doom(volume)
		}

		if len(answer.Volumes) == 0 {
			return nil, structs.Errorf(structs.CodeNotFound, "job %s has no such volume: see `twine volume list`", c.Job)
		}
		return answer, nil
	})
}

// checkPlain refuses a choice that may be meant for a volume which was left behind, and takes its successor too.
func (c *DeleteVolumes) checkPlain(e *Entitlement) error {
	for _, volume := range e.volumesUnder(c.Job.Name + "/") {
		status := e.VolumeStatus(volume)
		if !c.Request.All && c.Request.Machine == "" && status.State == structs.VolumeAbandoned && c.picks(status) &&
			len(e.CurrentVolumes(volume.Job, volume.Index)) > 0 {
			return structs.Errorf(structs.CodeConflict, "task %s has an abandoned volume and a newer one, so nothing was deleted: "+
				"say which, as with -machine %s for the abandoned one", status.TaskID, status.Machine)
		}
	}
	return nil
}

func (c *DeleteVolumes) picks(volume structs.VolumeStatus) bool {
	r := &c.Request
	return (len(r.Indexes) == 0 || slices.Contains(r.Indexes, volume.Index)) &&
		(r.Name == "" || r.Name == volume.Name) && (r.Machine == "" || r.Machine == volume.Machine)
}

// wanted reports whether a task has the volume, or would start with it unasked.
func (a *Account) wanted(volume *Volume) bool {
	job := a.Job(volume.Job)
	if job == nil || !volume.Current() {
		return false
	}
	named := slices.ContainsFunc(job.Newest().Spec.Volumes, func(spec structs.Volume) bool { return spec.Name == volume.Name })
	return a.InUse(volume) || (named && !job.Stopped && volume.Index < job.Count)
}

// doom marks a volume. A task that has it is cut adrift, and stops through the gate before the agent is told.
func (tx *txn) doom(volume *Volume) {
	if volume.Deleting {
		return
	}
	tx.editVolume(volume, func(v *Volume) { v.Deleting = true })
	tx.volumeEvent("volume.deleting", volume, "is to be deleted")

	if tx.Job(volume.Job) != nil {
		job := tx.editJob(volume.Job)
		if task := *job.Task(volume.Index); tx.InUse(volume) {
			task.Placement.Adrift = true
			job.setTask(volume.Index, &task)
		}
	}
	tx.forgetUnmade(volume.Job, volume.Index)
}

// forgetUnmade removes the records of an index's deleted volumes that never held anything, and so need no word from an agent.
func (tx *txn) forgetUnmade(job string, index int) {
	for _, volume := range tx.volumesUnder(indexPrefix(job, index)) {
		if volume.Deleting && !volume.Made && !tx.InUse(volume) {
			tx.forget(volume)
		}
	}
}

func (tx *txn) forget(volume *Volume) {
	tx.volumeEvent("volume.deleted", volume, "was deleted")
	tx.replaceVolume(volume, nil)
}

// RecordVolumes stores what an agent has found of its machine's volumes.
type RecordVolumes struct {
	Machine  string          `codec:"machine"`
	Findings []VolumeFinding `codec:"findings"`
}

// VolumeFinding is an agent's word on one volume. One that is absent has been deleted, or is missing.
type VolumeFinding struct {
	Task    structs.TaskID `codec:"task"`
	Name    string         `codec:"name"`
	ID      uint64         `codec:"id"`
	Present bool           `codec:"present,omitempty"`
	Used    structs.Bytes  `codec:"used,omitempty"`
	// Deleted says that the agent was told to delete it, and has.
	Deleted bool `codec:"deleted,omitempty"`
}

// Kind implements fsm.Command.
func (*RecordVolumes) Kind() string { return "volume.report" }

// Apply implements fsm.Command.
func (c *RecordVolumes) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, found := range c.Findings {
		tx := open.of(found.Task.Entitlement)
		if tx == nil {
			continue
		}

		key := (&Volume{Job: found.Task.Job, Index: found.Task.Index, Name: found.Name, ID: found.ID}).Key()
		if volume := tx.volumes.Get(key); volume != nil && volume.Machine == c.Machine {
			tx.recordVolume(volume, found)
		}
	}
	return nil, nil
}

func (tx *txn) recordVolume(volume *Volume, found VolumeFinding) {
	next := *volume
	switch {
	case found.Deleted && volume.Deleting:
		tx.forget(volume)
		return
	case found.Present:
		next.Made, next.Missing, next.Used = true, false, max(0, found.Used)
	case volume.Made:
		next.Missing = true
	}

	switch {
	case next == *volume:
		return
	case next.Missing && !volume.Missing:
		tx.volumeEvent("volume.missing", volume, "is missing, and is not made anew")
	case volume.Missing && !next.Missing:
		tx.volumeEvent("volume.found", volume, "is back")
	}
	tx.replaceVolume(volume, &next)
}
