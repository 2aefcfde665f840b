package structs

// JobType says how a job's tasks live and end.
type JobType string

// The job types.
const (
	// JobService keeps Count tasks running.
	JobService JobType = "service"
	// JobBatch runs each of Count tasks until it succeeds or has no retry left.
	JobBatch JobType = "batch"
	// JobSystem keeps one task running on each machine of its entitlement.
	JobSystem JobType = "system"
)

// JobID names a job.
type JobID struct {
	Entitlement string `json:"entitlement"`
	Name        string `json:"name"`
}

// String returns "ENTITLEMENT/NAME".
func (id JobID) String() string { return id.Entitlement + "/" + id.Name }

// Job is a user's description of N like tasks.
//
// A change to the TaskSpec replaces tasks. A change to any other field applies
// in place, except that Type cannot change and that a task moves if its machine
// no longer meets Require. Fields that are pointers have a
// meaningful zero; WithDefaults fills in those that apply to the job's type.
type Job struct {
	Name string `json:"name"`
	// Entitlement is where the job lives. With Name, it identifies the job.
	Entitlement string `json:"entitlement,omitempty"`
	// Type says how its tasks live and end. It cannot change.
	Type JobType `json:"type,omitempty"`
	// Scope is for a system job, and cannot change.
	Scope JobScope `json:"scope,omitempty"`
	// Count is the number of tasks. A system job has none.
	Count *int `json:"count,omitempty"`

	// Priority says whose tasks make way for whose, within an entitlement and its children. Higher wins.
	Priority *int `json:"priority,omitempty"`
	// Borrow lets tasks run beyond the quota, on capacity that may be recalled.
	Borrow bool `json:"borrow,omitempty"`
	// Gang has the tasks that wait placed all or none.
	Gang bool `json:"gang,omitempty"`

	TaskSpec
	Placement

	// Interference, if set, says which neighbours its tasks are better kept from.
	Interference *Interference `json:"interference,omitempty"`

	// Scheduler, if set, chooses the machines of the job's tasks, in place of the built-in allocator.
	Scheduler *JobScheduler `json:"scheduler,omitempty"`

	// TaskControl, if set, is asked before any of the job's tasks is stopped.
	TaskControl *TaskControl `json:"task_control,omitempty"`

	// Autoscale, if set, changes the count with the load. Count is then only the size that the job starts with.
	Autoscale *Autoscale `json:"autoscale,omitempty"`
	// Rightsize, if set, changes the requests of CPU and memory with what the tasks use.
	Rightsize *Rightsize `json:"rightsize,omitempty"`

	// BeforeRollout, if set, must succeed once for each version before any task runs it. It is for service jobs.
	BeforeRollout *Step `json:"before_rollout,omitempty"`

	// After names jobs of the same entitlement that must have succeeded, or be healthy, before a version or a launch runs.
	After []string `json:"after,omitempty"`
	// Schedule, if set, runs a batch job at its ticks, and not when it is submitted.
	Schedule *Schedule `json:"schedule,omitempty"`

	// StopDelay is the wait between a task's leaving discovery and its signal.
	// Unset, it is DefaultStopDelay for a task that has a port, and none for any other.
	StopDelay *Duration `json:"stop_delay,omitempty"`

	// Retries is how often a failed batch task is run again.
	Retries *int `json:"retries,omitempty"`
	// Disruption and Update are for service and system jobs.
	Disruption Disruption `json:"disruption,omitzero"`
	Update     Update     `json:"update,omitzero"`
}

// ID returns the job's entitlement and name.
func (j *Job) ID() JobID { return JobID{Entitlement: j.Entitlement, Name: j.Name} }

// Disruption bounds how much of a job Twine may stop at once.
type Disruption struct {
	// MaxUnavailable counts tasks that are down from all causes together.
	// Unset, it is DefaultMaxUnavailable, but with a remote controller it has no default.
	MaxUnavailable Budget `json:"max_unavailable,omitzero"`
}

// Update says when a rollout may go on, and when it halts.
type Update struct {
	// MinHealthy is how long a task must be healthy to count as available.
	MinHealthy *Duration `json:"min_healthy,omitempty"`
	// Deadline is how long one task has to become healthy.
	Deadline Duration `json:"deadline,omitempty"`
	// AutoRevert goes back to the proven version when a task of a new one keeps failing or misses the Deadline.
	AutoRevert *bool `json:"auto_revert,omitempty"`
	// Canary is how many tasks get a new version first. The others get it once it is promoted.
	Canary int `json:"canary,omitempty"`
	// AutoPromote promotes a version as soon as all its canaries are available.
	AutoPromote bool `json:"auto_promote,omitempty"`
	// StartFirst has an extra task serve while another is replaced, so that the job keeps its full count.
	StartFirst bool `json:"start_first,omitempty"`
}
