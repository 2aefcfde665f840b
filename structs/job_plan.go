package structs

// PlanJobsResponse has a plan for each job of a SubmitRequest, in the same order.
type PlanJobsResponse struct {
	Jobs []JobPlan `json:"jobs"`
}

// JobPlan says what submitting a job would do, if all its tasks became healthy and nothing else changed.
type JobPlan struct {
	JobID

	Outcome Outcome `json:"outcome"`
	// Version is the one that the job would have.
	Version int `json:"version"`
	// Changes are the differences from the job as it is. A new job has none.
	Changes []FieldChange `json:"changes"`

	// Start counts the tasks that would get a machine, Replace those that would be
	// stopped and started again, Stop those that would end, and Keep those left running.
	Start   int `json:"start"`
	Replace int `json:"replace"`
	Stop    int `json:"stop"`
	Keep    int `json:"keep"`
	// BeforeRollout says that the job's step would run first. The counts take it to succeed.
	BeforeRollout bool `json:"before_rollout,omitempty"`
	// Canaries is how many tasks would get the version first. The other counts take it to be promoted.
	Canaries int `json:"canaries,omitempty"`
	// AutoPromote says that no user would have to promote it.
	AutoPromote bool `json:"auto_promote,omitempty"`

	// Machines counts the machines that the job's entitlement would take for it.
	Machines int `json:"machines"`
	// Preempt has the tasks of other jobs that would be preempted, and Recall
	// those that would be stopped by the recall of their machines.
	Preempt []JobTasks `json:"preempt,omitempty"`
	Recall  []JobTasks `json:"recall,omitempty"`

	// Wait counts the tasks that would find no machine, and Waiting says why.
	Wait    int    `json:"wait"`
	Waiting string `json:"waiting,omitempty"`
	// Halts says why the rollout could not finish.
	Halts    string   `json:"halts,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// JobTasks is so many of one job's tasks. With no id, they are of jobs beyond the token's scope.
type JobTasks struct {
	JobID

	// Tasks is how many.
	Tasks int `json:"tasks"`
}

// FieldChange is one difference between two specs. Old and New are JSON, or empty where the field is unset.
// A size or a power is a string with its unit, as in a file.
type FieldChange struct {
	// Field is a path in the job's JSON, such as "checks[0].port".
	Field string `json:"field"`
	// Old and New are the values before and after.
	Old string `json:"old"`
	New string `json:"new"`
}
