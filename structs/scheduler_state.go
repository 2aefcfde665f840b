package structs

// SchedulerUpdate is one line of the stream from which a scheduler keeps its copy of the state. It has one of its fields.
type SchedulerUpdate struct {
	// Reset says to forget everything. It is the first line, and may come again.
	Reset bool `json:"reset,omitempty"`

	// Machine, Job or Task replaces the record of the same name.
	Machine *SchedulerMachine `json:"machine,omitempty"`
	Job     *SchedulerJob     `json:"job,omitempty"`
	Task    *SchedulerTask    `json:"task,omitempty"`

	// MachineGone, JobGone or TaskGone removes one. A job's tasks go before it does.
	MachineGone string  `json:"machine_gone,omitempty"`
	JobGone     *JobID  `json:"job_gone,omitempty"`
	TaskGone    *TaskID `json:"task_gone,omitempty"`

	// End follows the lines of one change. Only then is the copy whole.
	End *SchedulerMark `json:"end,omitempty"`
}

// SchedulerMark says how the scheduler itself stood when a copy was made.
type SchedulerMark struct {
	// Fence is that of the active instance, or 0.
	Fence uint64 `json:"fence"`
	// Commits counts those of the scheduler that the copy shows.
	Commits uint64 `json:"commits"`
}

// SchedulerMachine is a machine as a scheduler sees it.
type SchedulerMachine struct {
	Name string `json:"name"`
	// Address is the one that its agent advertises.
	Address string `json:"address"`
	// Entitlement holds it, and is empty if it is free.
	Entitlement string `json:"entitlement,omitempty"`
	// Open says that the scheduler may place tasks there, and ForBorrowers that those must be of jobs that borrow.
	Open         bool `json:"open"`
	ForBorrowers bool `json:"for_borrowers,omitempty"`

	// Reserved counts all its tasks, also those that the token may not see.
	Capacity Resources `json:"capacity"`
	Reserved Resources `json:"reserved"`
	// Used is the CPU and memory that those tasks were last measured to use. It is left out while none has a current sample.
	Used Resources `json:"used,omitzero"`

	// Facts is left out of a line if it is as in the machine's last.
	Facts *Facts `json:"facts,omitempty"`
}

// SchedulerJob is a job as a scheduler sees it.
type SchedulerJob struct {
	JobID
	Type JobType `json:"type"`
	// Priority is the one in effect, under the entitlement's ceiling.
	Priority int `json:"priority"`
	// Count is the job's size.
	Count int `json:"count"`
	// Gang says that its waiting tasks are placed all or none.
	Gang bool `json:"gang,omitempty"`
	// Opportunistic says that its tasks reserve nothing, so that preempting them frees no room.
	Opportunistic bool `json:"opportunistic,omitempty"`
	// Scheduler is the one that has charge of it now.
	Scheduler string `json:"scheduler"`
	// Waiting has the tasks that are handed to the scheduler whose stream this is.
	Waiting []WaitingTasks `json:"waiting,omitempty"`
}

// WaitingTasks are those of a job that need a machine for one version.
type WaitingTasks struct {
	// Version is the one that the tasks with the Indexes are to run.
	Version int   `json:"version"`
	Indexes []int `json:"indexes"`
	// Spec is left out of a line if the job's last had the version too.
	Spec *Job `json:"spec,omitempty"`
}

// SchedulerTask is a task that holds room on a machine.
type SchedulerTask struct {
	TaskID
	// Placement identifies this stay of the task on its machine.
	Placement uint64    `json:"placement"`
	Machine   string    `json:"machine"`
	State     TaskState `json:"state"`
	Healthy   bool      `json:"healthy"`
	Reserved  Resources `json:"reserved"`
	// Borrowed says that it runs beyond its quotas, and so is less important than any task that does not.
	Borrowed bool           `json:"borrowed,omitempty"`
	Ports    map[string]int `json:"ports,omitempty"`
	// Operation is the id of the stop that waits or is under way, and Cause its cause.
	Operation string `json:"operation,omitempty"`
	Cause     Cause  `json:"cause,omitempty"`
}

// SchedulerQuery says how much of a scheduler's state to stream.
type SchedulerQuery struct {
	// Follow goes on with each change.
	Follow bool
}
