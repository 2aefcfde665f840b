package structs

import (
	"cmp"
	"slices"
	"time"
)

// The defaults of a job's fields. They are stored with the job and are part of
// its spec hash, so a change to one replaces tasks when their job is next submitted.
const (
	defaultCount       = 1
	DefaultPriority    = 50
	DefaultStopSignal  = "SIGTERM"
	DefaultStopTimeout = Duration(30 * time.Second)
	defaultCPU         = Core / 10
	DefaultMemory      = 256 * MiB
	defaultLogSize     = 50 * MiB
	defaultRetries     = 3

	DefaultCheckInterval = Duration(5 * time.Second)
	defaultCheckTimeout  = Duration(2 * time.Second)
	defaultCheckFailures = 3

	defaultRestartAttempts = 3
	defaultRestartDelay    = Duration(time.Second)
	defaultRestartMaxDelay = Duration(30 * time.Second)

	DefaultMaxUnavailable = 1
	defaultMinHealthy     = Duration(2 * time.Second)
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
		j.Count = cmp.Or(j.Count, new(defaultCount))
	}
	if j.Type == JobBatch {
		j.Retries = cmp.Or(j.Retries, new(defaultRetries))
		return j
	}

	j.Restart.Attempts = cmp.Or(j.Restart.Attempts, new(defaultRestartAttempts))
	j.Restart.Delay = cmp.Or(j.Restart.Delay, min(defaultRestartDelay, cmp.Or(j.Restart.MaxDelay, MaxDuration)))
	j.Restart.MaxDelay = cmp.Or(j.Restart.MaxDelay, max(defaultRestartMaxDelay, j.Restart.Delay))

	if !j.TaskControl.Remote() {
		j.Disruption.MaxUnavailable = cmp.Or(j.Disruption.MaxUnavailable, Budget{Number: DefaultMaxUnavailable})
	}
	j.Update.MinHealthy = cmp.Or(j.Update.MinHealthy, new(defaultMinHealthy))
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
	s.Resources.CPU = cmp.Or(s.Resources.CPU, min(defaultCPU, cmp.Or(s.Resources.CPUMax, MaxCPU)))
	s.Resources.Memory = cmp.Or(s.Resources.Memory, DefaultMemory)
	s.Logs.MaxSize = cmp.Or(s.Logs.MaxSize, defaultLogSize)
	s.APIIdentity = s.APIIdentity.withDefaults()

	s.Checks = slices.Clone(s.Checks)
	for i := range s.Checks {
		check := &s.Checks[i]
		check.Interval = cmp.Or(check.Interval, DefaultCheckInterval)
		check.Timeout = cmp.Or(check.Timeout, defaultCheckTimeout)
		check.Failures = cmp.Or(check.Failures, defaultCheckFailures)
	}
	return s
}
