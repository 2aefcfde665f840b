package shard

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Job is a job's record, with its tasks.
type Job struct {
	Name string `codec:"name"`
	// ID tells the job from a deleted one of the same name.
	ID        uint64    `codec:"id"`
	CreatedAt time.Time `codec:"created_at"`
	// Parent is the name of the job whose step this one runs.
	Parent string `codec:"parent,omitempty"`
	// Versions are those of its History and those that tasks still use, oldest first.
	Versions []*Version `codec:"versions"`
	// Proven is the newest version whose rollout completed with healthy tasks, or 0.
	Proven int `codec:"proven,omitempty"`
	// Promotion is of the newest version's tasks, so a change that applies in place keeps it.
	Promotion Promotion `codec:"promotion,omitempty"`
	// Reverted is set while the newest version is one that the job went back to by itself.
	Reverted *structs.Revert `codec:"reverted,omitempty"`

	// Count is kept apart from the versions, so that scaling makes no new one.
	// SubmittedCount is what the file last said. A system job has neither.
	Count          int `codec:"count"`
	SubmittedCount int `codec:"submitted_count"`

	Stopped bool `codec:"stopped,omitempty"`
	// Suspended says that its tasks are to be frozen, and ResumedAt when that last ended.
	Suspended bool      `codec:"suspended,omitempty"`
	ResumedAt time.Time `codec:"resumed_at,omitempty"`
	// Deleting says that the job is stopped, and goes once its tasks have exited.
	Deleting bool            `codec:"deleting,omitempty"`
	Rollout  structs.Rollout `codec:"rollout"`
	// ImageNote says how the wait for the newest version's images stands.
	ImageNote string `codec:"image_note,omitempty"`
	// StopFirst is set while start_first cannot be followed.
	StopFirst StopFirst `codec:"stop_first,omitempty"`
	// FellBackFrom is the scheduler whose absence has given the job to its fallback.
	FellBackFrom string `codec:"fell_back_from,omitempty"`

	// Move is set while the job is on its way to or from another entitlement.
	Move *Move `codec:"move,omitempty"`
	// InferredTraits are the traits that its usage has shown.
	InferredTraits []structs.JobTrait `codec:"inferred_traits,omitempty"`

	Control   Control   `codec:"control,omitempty"`
	Timetable Timetable `codec:"timetable,omitempty"`
	// Autoscaling is what the autoscaler has decided.
	Autoscaling structs.AutoscaleStatus `codec:"autoscaling,omitempty"`

	Tally Tally `codec:"-"`
	tasks taskList
}

// Version is one spec that a user submitted, with defaults and without a count. A stored Version is never changed, only replaced.
type Version struct {
	Number    int              `codec:"number"`
	Spec      structs.Job      `codec:"spec"`
	Hash      structs.SpecHash `codec:"hash"`
	CreatedAt time.Time        `codec:"created_at"`
	// AwaitsImages says that its tags have no digests yet, or that machines have yet to pull them.
	AwaitsImages bool `codec:"awaits_images,omitempty"`
	// LacksSecrets are those that it names and that do not exist, and AwaitsJobs says that those in its after have not been ready.
	LacksSecrets []string `codec:"lacks_secrets,omitempty"`
	AwaitsJobs   bool     `codec:"awaits_jobs,omitempty"`
	// AwaitsStep is the number of the version whose before_rollout step must succeed before this one runs, or 0.
	AwaitsStep int `codec:"awaits_step,omitempty"`
	// CopyOf is the version whose spec a revert gave to this one.
	CopyOf int `codec:"copy_of,omitempty"`
	// FileRequests has the requests of the job's file, if rightsize has given the spec others.
	FileRequests *structs.Requests `codec:"file_requests,omitempty"`
	// Restricted says that no admin submitted it, so that its controller's URL is called only while the entitlement lists it.
	Restricted bool `codec:"restricted,omitempty"`

	// Outcome is empty until a rollout has proven the version or halted, for the Reason.
	Outcome structs.VersionOutcome `codec:"outcome,omitempty"`
	Reason  string                 `codec:"reason,omitempty"`
	EndedAt time.Time              `codec:"ended_at,omitempty"`
}

var jobTable = fsm.TableOf("jobs", (*Entitlement).Jobs, func(e *Entitlement, row *Job) error {
	e.jobs.Set(row.Name, row)
	e.wantedTasks += row.Count
	return nil
})

// CompareJobs orders jobs by entitlement and name.
func CompareJobs(a, b structs.JobID) int {
	return cmp.Or(cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Name, b.Name))
}

// Newest returns the newest version, whose policies govern all of the job's tasks.
func (j *Job) Newest() *Version { return j.Versions[len(j.Versions)-1] }

// editNewest replaces the newest version with what edit makes of a copy. The job must be the caller's own.
func (j *Job) editNewest(edit func(*Version)) {
	newest, last := *j.Newest(), len(j.Versions)-1
	edit(&newest)
	j.Versions = append(j.Versions[:last:last], &newest)
}

// Version returns the version with the number, or nil.
func (j *Job) Version(number int) *Version {
	i, found := slices.BinarySearchFunc(j.Versions, number, func(v *Version, n int) int { return cmp.Compare(v.Number, n) })
	if !found {
		return nil
	}
	return j.Versions[i]
}

// SpecOf returns what a task that has been placed runs, or last ran.
func (j *Job) SpecOf(task *Task) *structs.TaskSpec { return &j.Version(task.Version).Spec.TaskSpec }

// Type returns the job's type, which all its versions share.
func (j *Job) Type() structs.JobType { return j.Newest().Spec.Type }

// Task returns the task with the index. One that has never been placed is the zero Task.
func (j *Job) Task(index int) *Task {
	if task := j.tasks.get(index); task != nil {
		return task
	}
	return &unplacedTask
}

// Tasks yields, in order, the tasks that have ever been placed, or have moved in.
func (j *Job) Tasks() iter.Seq2[int, *Task] { return j.tasks.all() }

// Span returns a number above the index of every task, placed or not.
func (j *Job) Span() int { return max(j.Count, j.tasks.span()) }

// Wants reports whether the job is to have a task with the index.
func (j *Job) Wants(index int) bool {
	return !j.Stopped && index >= 0 && (index < j.Count || j.Type() == structs.JobSystem) && j.Holds(index) && !j.Leaving() && !j.Dormant()
}

// RunsNewest reports whether a task that has been placed runs what the newest version says.
func (j *Job) RunsNewest(task *Task) bool {
	newest := j.Newest()
	return task.Version == newest.Number || j.Version(task.Version).Hash == newest.Hash
}

// IsCurrent reports whether a task that has been placed needs no update and no restart.
func (j *Job) IsCurrent(task *Task) bool { return j.RunsNewest(task) && !task.Placement.RestartWanted }

// setTask replaces a task's record, or with nil removes it. The job must be the caller's own copy.
func (j *Job) setTask(index int, task *Task) {
	j.Tally.count(j.tasks.get(index), -1)
	j.Tally.count(task, +1)
	j.tasks.set(index, task)
}

// editTasks replaces each task with what edit makes of a copy of it, and removes those that it rejects.
func (j *Job) editTasks(edit func(index int, task *Task) (keep bool)) {
	for index := range j.tasks.span() {
		old := j.tasks.get(index)
		if old == nil {
			continue
		}
		if task := *old; edit(index, &task) {
			j.setTask(index, &task)
		} else {
			j.setTask(index, nil)
		}
	}
}
