package structs

import (
	"cmp"
	"slices"
	"time"
)

// The defaults of a job's fields. They are stored with the job and are part of
// its spec hash, so a change to one replaces tasks when their job is next submitted.
const (
	DefaultCount       = 1
	DefaultPriority    = 50
	DefaultStopSignal  = "SIGTERM"
	DefaultStopTimeout = Duration(30 * time.Second)
	DefaultCPU         = Core / 10
	DefaultMemory      = 256 * MiB
	DefaultLogSize     = 50 * MiB
	DefaultRetries     = 3

	DefaultCheckInterval = Duration(5 * time.Second)
	DefaultCheckTimeout  = Duration(2 * time.Second)
	DefaultCheckFailures = 3

	DefaultRestartAttempts = 3
	DefaultRestartDelay    = Duration(time.Second)
	DefaultRestartMaxDelay = Duration(30 * time.Second)

	DefaultMaxUnavailable = 1
	DefaultMinHealthy     = Duration(2 * time.Second)
	DefaultUpdateDeadline = Duration(10 * time.Minute)
)

// WithDefaults returns the job with each unset field that applies to its type
// filled in. It writes to nothing that j refers to.
func (j Job) WithDefaults() Job {
	j.Entitlement = cmp.Or(j.Entitlement, DefaultEntitlement)
	j.Type = cmp.Or(j.Type, JobService)
	j.Priority = cmp.Or(j.Priority, new(DefaultPriority))
	j.TaskSpec = j.withDefaults()
	j.TaskControl = j.TaskControl.withDefaults()
	j.Scheduler = j.Scheduler.withDefaults()
	j.BeforeRollout = j.BeforeRollout.withDefaults()
	j.Placement = j.withDefaultRules()
	j.Templates, j.Volumes, j.Schedule = j.templatesWithDefaults(), j.volumesWithDefaults(), j.Schedule.withDefaults()

	j.Autoscale, j.Rightsize = j.Autoscale.withDefaults(), j.Rightsize.withDefaults()
	if j.Autoscale != nil && j.Count == nil && j.Type == JobService {
		j.Count = new(min(max(*j.Autoscale.Min, 0), MaxCount))
	}
	if j.Type != JobSystem {
		j.Count = cmp.Or(j.Count, new(DefaultCount))
	}
	if j.Type == JobBatch {
		j.Retries = cmp.Or(j.Retries, new(DefaultRetries))
		return j
	}

	j.Restart.Attempts = cmp.Or(j.Restart.Attempts, new(DefaultRestartAttempts))
	j.Restart.Delay = cmp.Or(j.Restart.Delay, min(DefaultRestartDelay, cmp.Or(j.Restart.MaxDelay, MaxDuration)))
	j.Restart.MaxDelay = cmp.Or(j.Restart.MaxDelay, max(DefaultRestartMaxDelay, j.Restart.Delay))

	if !j.TaskControl.Remote() {
		j.Disruption.MaxUnavailable = cmp.Or(j.Disruption.MaxUnavailable, Budget{Number: DefaultMaxUnavailable})
	}
	j.Update.MinHealthy = cmp.Or(j.Update.MinHealthy, new(DefaultMinHealthy))
	j.Update.Deadline = cmp.Or(j.Update.Deadline, DefaultUpdateDeadline)
	j.Update.AutoRevert = cmp.Or(j.Update.AutoRevert, new(true))
	return j
}

// withDefaults fills in the fields whose defaults are the same for every type of job.
func (s TaskSpec) withDefaults() TaskSpec {
	if s.Image == "" {
		s.StopSignal = cmp.Or(s.StopSignal, DefaultStopSignal)
	}
	s.StopTimeout = cmp.Or(s.StopTimeout, new(DefaultStopTimeout))
	s.Resources.CPU = cmp.Or(s.Resources.CPU, min(DefaultCPU, cmp.Or(s.Resources.CPUMax, MaxCPU)))
	s.Resources.Memory = cmp.Or(s.Resources.Memory, DefaultMemory)
	s.Logs.MaxSize = cmp.Or(s.Logs.MaxSize, DefaultLogSize)
	s.APIIdentity = s.APIIdentity.withDefaults()

	s.Checks = slices.Clone(s.Checks)
	for i := range s.Checks {
		check := &s.Checks[i]
		check.Interval = cmp.Or(check.Interval, DefaultCheckInterval)
		check.Timeout = cmp.Or(check.Timeout, DefaultCheckTimeout)
		check.Failures = cmp.Or(check.Failures, DefaultCheckFailures)
	}
	return s
}
