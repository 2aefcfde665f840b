package structs

import "time"

// JobState sums up a job's tasks.
type JobState string

// The job states.
const (
	// JobPending means that tasks are wanted and none runs.
	JobPending JobState = "pending"
	JobRunning JobState = "running"
	// JobStopping means that the job was stopped or deleted and tasks are left.
	JobStopping JobState = "stopping"
	JobStopped  JobState = "stopped"
	// JobSuspended means that a user has had its tasks frozen, and that none starts until it is resumed.
	JobSuspended JobState = "suspended"
	// JobScheduled means that the job waits for its next tick.
	JobScheduled JobState = "scheduled"
	// JobSucceeded and JobFailed are the ends of a batch job.
	JobSucceeded JobState = "succeeded"
	JobFailed    JobState = "failed"
)

// RolloutState says how far the latest change to a job has come.
type RolloutState string

// The rollout states.
const (
	RolloutRunning RolloutState = "running"
	// RolloutComplete means that every task has been healthy for min_healthy,
	// has exited if it was to stop or, for batch, has succeeded.
	RolloutComplete RolloutState = "complete"
	// RolloutHalted means that a task did not become healthy, so no further task
	// is replaced; or that a batch job has ended with a failed task.
	RolloutHalted RolloutState = "halted"
)

// Rollout is the progress of the latest run, scale, restart, revert, move, stop or delete.
type Rollout struct {
	// Revision rises with each such change to the job.
	Revision int          `json:"revision"`
	State    RolloutState `json:"state"`
	// Reason is why it has halted.
	Reason    string    `json:"reason,omitempty"`
	StartedAt time.Time `json:"started_at"`
	// AwaitsPromotion says that all canaries are available, and that only a promotion takes the rollout further.
	AwaitsPromotion bool `json:"awaits_promotion,omitempty"`
	// AwaitsImages says that its images are not ready. If that has halted it, it goes on by itself once they are.
	AwaitsImages bool `json:"awaits_images,omitempty"`
	// PreparedAt is when its images were ready, and then when its before_rollout step succeeded.
	PreparedAt time.Time `json:"prepared_at,omitzero"`
	// PromotedAt is when it went on from its canaries.
	PromotedAt time.Time `json:"promoted_at,omitzero"`
}

// JobSummary is a job's row in a list.
type JobSummary struct {
	Name        string   `json:"name"`
	Entitlement string   `json:"entitlement"`
	Type        JobType  `json:"type"`
	State       JobState `json:"state"`
	// Version is the job's newest.
	Version int `json:"version"`
	// Scope is that of its spec.
	Scope JobScope `json:"scope,omitempty"`
	// Parent names the job, of the same entitlement, that made this one and alone changes it.
	Parent string `json:"parent,omitempty"`
	// Count is the job's size, which a stop keeps. For a system job it is the number of its tasks.
	Count int `json:"count"`
	// Placed counts the tasks that hold a machine's resources.
	Placed int `json:"placed"`
	// Running, Healthy, Succeeded and Failed count its tasks that are so.
	Running   int `json:"running"`
	Healthy   int `json:"healthy"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// Suspended counts those of the running tasks that are frozen.
	Suspended int `json:"suspended,omitempty"`
	// Opportunistic is that of its spec.
	Opportunistic bool `json:"opportunistic,omitempty"`

	// Move is set while the job is in two entitlements. The counts above are then of the tasks in this one.
	Move *JobMove `json:"move,omitempty"`
	// Reverted is set while the newest version is one that the job went back to by itself.
	Reverted *Revert `json:"reverted,omitempty"`

	Rollout   Rollout   `json:"rollout"`
	CreatedAt time.Time `json:"created_at"`
}

// JobStatus is a job with one page of its tasks.
type JobStatus struct {
	JobSummary

	// Updated counts the tasks that are placed with, or have finished with, the
	// newest version and have no restart waiting.
	Updated int `json:"updated"`
	// Pending counts the tasks that wait for a machine, and Waiting says why.
	Pending int    `json:"pending"`
	Waiting string `json:"waiting,omitempty"`
	// BlockedBy says what holds the job's operations at the gate.
	BlockedBy string `json:"blocked_by,omitempty"`
	// Awaiting says which other job, image, before_rollout step or canaries a rollout waits for.
	Awaiting string `json:"awaiting,omitempty"`
	// StopsFirst says why a job with update.start_first is replacing tasks without stand-ins.
	StopsFirst string `json:"stops_first,omitempty"`
	// TemplateProblem is that of the first task which has one.
	TemplateProblem string `json:"template_problem,omitempty"`
	// Schedule is set for a job that has one.
	Schedule *ScheduleStatus `json:"schedule,omitempty"`
	// Traits say how its tasks get on with their neighbours.
	Traits []JobTrait `json:"traits,omitempty"`
	// Autoscale is set for a job that has that block.
	Autoscale *AutoscaleStatus `json:"autoscale,omitempty"`
	// Recommended is set once an hour of usage has shown better requests.
	Recommended *Recommendation `json:"recommended,omitempty"`
	// LoweredPriority is the priority in effect, if max_priority holds it below that of the spec.
	LoweredPriority *int `json:"lowered_priority,omitempty"`

	Spec  Job          `json:"spec"`
	Tasks []TaskStatus `json:"tasks"`
}
