package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Readopt takes on the volumes and tasks that one machine has got since the snapshot. What does not suit is skipped.
type Readopt struct {
	Machine string        `codec:"machine"`
	Volumes []FoundVolume `codec:"volumes,omitempty"`
	Tasks   []FoundTask   `codec:"tasks,omitempty"`
}

// FoundVolume is a volume that its agent has.
type FoundVolume struct {
	Task structs.TaskID `codec:"task"`
	Name string         `codec:"name"`
	ID   uint64         `codec:"id"`
	Made bool           `codec:"made,omitempty"`
	Used structs.Bytes  `codec:"used,omitempty"`
}

// FoundTask is a placement that its agent has.
type FoundTask struct {
	Report  Report           `codec:"report"`
	Spec    structs.SpecHash `codec:"spec"`
	Ports   []int            `codec:"ports,omitempty"`
	GPUs    []int            `codec:"gpus,omitempty"`
	Volumes []uint64         `codec:"volumes,omitempty"`
	Count   int              `codec:"count"`
}

// Kind implements fsm.Command.
func (*Readopt) Kind() string { return "restore.readopt" }

// Apply implements fsm.Command.
func (c *Readopt) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	holder := func(task structs.TaskID) *txn {
		if e := s.Entitlement(task.Entitlement); e == nil || e.Closed() || e.Machine(c.Machine) == nil {
			return nil
		}
		if task.Index < 0 || task.Index >= structs.MaxCount {
			return nil
		}
		return open.of(task.Entitlement)
	}

	for _, found := range c.Volumes {
		if tx := holder(found.Task); tx != nil && tx.FindVolume(found.Task, found.Name, found.ID) == nil {
			tx.readoptVolume(c.Machine, found)
		}
	}
	for _, found := range c.Tasks {
		if tx := holder(found.Report.Task); tx != nil && tx.Job(found.Report.Task.Job) != nil {
			tx.readoptTask(c.Machine, found)
		}
	}
	return nil, nil
}

// FindVolume returns the volume of a task that has the name and the id, or nil.
func (a *Account) FindVolume(task structs.TaskID, name string, id uint64) *Volume {
	return a.volumes.Get((&Volume{Job: task.Job, Index: task.Index, Name: name, ID: id}).Key())
}

// readoptVolume keeps the rule that an index's volumes are on one machine, one of each name. Of two rivals, the older is abandoned.
func (tx *txn) readoptVolume(machine string, found FoundVolume) {
	volume := &Volume{
		Job: found.Task.Job, Index: found.Task.Index, Name: found.Name, ID: found.ID, Machine: machine,
		CreatedAt: time.UnixMicro(int64(found.ID)).UTC(), Made: found.Made, Size: found.Used, Used: found.Used,
	}
	if job := tx.Job(volume.Job); job != nil {
		for _, spec := range job.Newest().Spec.Volumes {
			if spec.Name == volume.Name {
				volume.Size = spec.Size
			}
		}
	}

	for _, rival := range tx.CurrentVolumes(volume.Job, volume.Index) {
		switch {
		case rival.Name != volume.Name && rival.Machine == machine:
		case rival.ID > volume.ID:
			volume.Abandoned = true
		default:
			tx.editVolume(rival, func(v *Volume) { v.Abandoned = true })
			tx.volumeEvent("volume.abandoned", rival, "is left behind, since its task has had a newer one since the snapshot")
		}
	}

	tx.LastID = max(tx.LastID, volume.ID)
	tx.replaceVolume(nil, volume)
	tx.volumeEvent("volume.found", volume, "is newer than the snapshot, and was adopted")
}

// VersionFor returns the newest version with the hash, or nil.
func (j *Job) VersionFor(hash structs.SpecHash) *Version {
	for _, version := range slices.Backward(j.Versions) {
		if version.Hash == hash {
			return version
		}
	}
	return nil
}

// MayReadopt reports whether the job could hold a task with the index. One beyond its count is then stopped through the gate.
func (j *Job) MayReadopt(index int) bool {
	surplus := j.Type() == structs.JobService && !j.Stopped && j.Move == nil
	return j.Task(index).Outcome == "" && (j.Wants(index) || surplus)
}

// readoptTask takes no spec from an agent. A task whose spec the job lacks counts as one of the newest version
// that is to be restarted, so that the gate paces the way back.
func (tx *txn) readoptTask(id string, found FoundTask) {
	job, index := tx.Job(found.Report.Task.Job), found.Report.Task.Index
	task, version := *job.Task(index), job.VersionFor(found.Spec)
	foreign := version == nil
	if foreign {
		version = job.Newest()
	}

	newest, _ := task.NewestPlacement()
	if task.Placed() || found.Report.Placement <= newest || !job.MayReadopt(index) || (foreign && job.Type() == structs.JobBatch) {
		return
	}
	if !tx.suits(tx.Machine(id), job, version, found) {
		return
	}

	job, task.Version, task.RetryAt, task.UnavailableSince = tx.editJob(job.Name), version.Number, time.Time{}, tx.step.Now
	task.Placement = Placement{
		ID: found.Report.Placement, Machine: id, Ports: found.Ports, GPUs: found.GPUs, Volumes: found.Volumes, Count: found.Count,
		RestartWanted: foreign,
	}
	tx.LastID = max(tx.LastID, task.Placement.ID)
	job.setTask(index, new(task))
	tx.hold(tx.editMachine(id), job, index, &task)
	tx.ownerChanged(TopicAssignments, id)
	tx.taskEvent("task.adopted", job, index, id, "is newer than the snapshot, and was adopted")

	if job.Type() != structs.JobBatch && (!job.IsCurrent(&task) || !job.Wants(index)) && job.Rollout.State != structs.RolloutHalted {
		tx.beginRollout(job, false)
	}
	if found.Report.Run.Sequence > 0 {
		tx.record(job, &task, found.Report)
	}
}

// suits reports whether a task that runs has the ports, devices and volumes of the version, and room beside the others.
func (tx *txn) suits(machine *Machine, job *Job, version *Version, found FoundTask) bool {
	ref, spec := found.Report.Task, &version.Spec.TaskSpec
	if len(found.Ports) != len(spec.Ports) || len(found.GPUs) != spec.Resources.GPU.Devices() || len(found.Volumes) != len(spec.Volumes) {
		return false
	}
	for i, id := range found.Volumes {
		if volume := tx.FindVolume(ref, spec.Volumes[i].Name, id); volume == nil || !volume.Current() || volume.Machine != machine.ID {
			return false
		}
	}
	if job.Type() == structs.JobSystem && machine.TasksOf(tx.Name, job.Name) > 0 {
		return false
	}

	room := machine.Room
	room.Down, room.Cordoned = false, false
	if job.Opportunistic() {
		// The offer that it was placed in is lost with the log. Its agent has found room for it since.
		room.Used, room.Slack = room.Capacity, fit.Slack{Estimate: room.Capacity.Slack(), Tasks: room.Slack.Tasks}
	}
	return room.Check(&tx.AtHome(job, version, ref.Index).Spec.TaskSpec, found.Ports, found.GPUs) == fit.Fits
}
