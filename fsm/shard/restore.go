package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// The commands here bring a state that was restored from a snapshot in line with what agents report.

// BeginRestore takes every task to be unconfirmed until its agent reports it.
type BeginRestore struct{}

// Kind implements fsm.Command.
func (*BeginRestore) Kind() string { return "restore.begin" }

// Apply implements fsm.Command.
func (*BeginRestore) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, member := range slices.Collect(s.Entitlements()) {
		tx := open.of(member.Name)
		for _, machine := range slices.Collect(tx.set.Machines()) {
			tx.editMachine(machine.ID).Comebacks++ // As after any absence, its next set asks for every report again.
		}

		// An instance that has outlived the servers knows of commits that this state lacks, and must start anew.
		for _, record := range tx.Schedulers {
			if record.Active {
				tx.setActive(record, false)
			}
		}

		for _, old := range slices.Collect(tx.Jobs()) {
			job := tx.editJob(old.Name)
			for index, placed := range old.Tasks() {
				if task := *placed; task.Placed() && !task.Parked() {
					task.Placement.Unconfirmed = true
					tx.replaceTask(job, index, &task)
				}
			}
		}
	}
	return nil, nil
}

// Disown ends placements that ended after the snapshot, and releases machines that have since changed hands.
type Disown struct {
	Tasks []Disowned `codec:"tasks,omitempty"`
	// Machines are skipped unless nothing is left on them.
	Machines []string `codec:"machines,omitempty"`
}

// Disowned is a placement that its agent lacks or, if Successor is set, that a newer one has replaced.
type Disowned struct {
	Task      structs.TaskID `codec:"task"`
	Placement uint64         `codec:"placement"`
	Successor uint64         `codec:"successor,omitempty"`
}

// Kind implements fsm.Command.
func (*Disown) Kind() string { return "restore.disown" }

// Apply implements fsm.Command.
func (c *Disown) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, gone := range c.Tasks {
		if _, job := s.Job(gone.Task.JobID()); job != nil {
			open.of(gone.Task.Entitlement).disown(gone)
		}
	}

	for _, id := range c.Machines {
		if owner, machine := s.Machine(id); machine != nil && len(machine.Tasks)+len(machine.Volumes) == 0 {
			open.of(owner.Name).release(machine)
		}
	}
	return nil, nil
}

func (tx *txn) disown(gone Disowned) {
	job := tx.editJob(gone.Task.Job)
	task, ok := job.placed(Target{Index: gone.Task.Index, Placement: gone.Placement})
	if !ok || (!task.Placement.Unconfirmed && gone.Successor <= gone.Placement) {
		return
	}

	run := &task.Placement.Run
	run.State, run.Exit = structs.TaskUnknown, &structs.Exit{Cause: structs.ExitLost, Message: "ended after the snapshot", Time: tx.step.Now}
	tx.taskEvent("task.lost", job, gone.Task.Index, task.Placement.Machine, "has ended since the snapshot")
	tx.unplace(job, gone.Task.Index, &task, false)
}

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
	tx.setChanged(TopicAssignments, id)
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
