package structs

import (
	"encoding/json"
	"time"
)

// Validate returns the first of the job's Problems, or nil. Call it on the
// result of WithDefaults. The message names the field but not the job.
func (j *Job) Validate() error { return problems(j.Problems()).first() }

// Problems lists what is wrong with a job that has its defaults. Each Field is a path in
// the job's JSON, such as "checks[0].port". It does not read the text of expressions, templates or cron lines.
func (j *Job) Problems() []*Error {
	var p problems
	p.add("name", ValidateName("job", j.Name))
	p.add("entitlement", ValidateName("entitlement", j.Entitlement))

	switch j.Type {
	case JobService, JobSystem:
		j.validateLongRunning(&p)
	case JobBatch:
		j.validateBatch(&p)
	default:
		checkChoice(&p, "type", j.Type, JobService, JobBatch, JobSystem)
	}

	if j.Type == JobSystem && j.Count != nil {
		p.invalid("count", "does not apply to a system job, which has one task on each machine")
	} else if j.Count != nil {
		p.add("count", ValidateCount(*j.Count))
	}
	j.validateScope(&p)
	j.validateLease(&p)
	j.validateSharing(&p)
	j.validateOpportunistic(&p)
	j.validate(&p)
	j.validateRules(&p, j)
	j.validateInterference(&p)
	j.validateScheduler(&p)
	j.validateStep(&p)
	j.validateSecrets(&p)
	j.validateFiles(&p)
	j.validateVolumes(&p)
	j.validateSchedule(&p)
	j.validateAfter(&p)
	j.validateAutoscale(&p)
	j.validateRightsize(&p)
	if j.StopDelay != nil {
		checkRange(&p, "stop_delay", *j.StopDelay, 0, maxStopDelay)
	}
	if j.TaskControl != nil {
		j.TaskControl.validate(&p, j)
	}

	if encoded, _ := json.Marshal(j); len(encoded) > MaxJobBytes { // A Job holds nothing that JSON cannot express.
		p.add("", Errorf(CodeTooLarge, "the job is %s as JSON; the limit is %s",
			Bytes(len(encoded)), Bytes(MaxJobBytes)))
	}
	return p
}

func (j *Job) validateSharing(p *problems) {
	if j.Priority != nil {
		checkRange(p, "priority", *j.Priority, 0, MaxPriority)
	}
	if j.Type == JobSystem && j.Borrow {
		p.invalid("borrow", "does not apply to a system job, which takes no machine")
	}
	if j.Type == JobSystem && j.Gang {
		p.invalid("gang", "does not apply to a system job, which has one task on each machine")
	} else if j.Gang && j.Count != nil {
		p.add("count", ValidateGangSize(*j.Count))
	}
}

func (j *Job) validateBatch(p *problems) {
	if j.Retries != nil {
		checkRange(p, "retries", *j.Retries, 0, MaxAttempts)
	}
	checkRange(p, "time_limit", j.TimeLimit, 0, MaxDuration)

	if len(j.Checks) > 0 {
		p.invalid("checks", "do not apply to a batch job; time_limit ends a task that hangs")
	}
	if j.Restart != (Restart{}) {
		p.invalid("restart", "does not apply to a batch job; retries runs a failed task again")
	}
	if j.Update != (Update{}) {
		p.invalid("update", "does not apply to a batch job")
	}
	if j.Disruption != (Disruption{}) {
		p.invalid("disruption", "does not apply to a batch job")
	}
}

func (j *Job) validateLongRunning(p *problems) {
	if j.Retries != nil {
		p.invalid("retries", "applies only to batch jobs; a %s job has restart.attempts", j.Type)
	}
	if j.TimeLimit != 0 {
		p.invalid("time_limit", "applies only to batch jobs")
	}

	const millisecond = Duration(time.Millisecond)
	if j.Restart.Attempts != nil {
		checkRange(p, "restart.attempts", *j.Restart.Attempts, 0, MaxAttempts)
	}
	checkRange(p, "restart.delay", j.Restart.Delay, millisecond, MaxDuration)
	checkRange(p, "restart.max_delay", j.Restart.MaxDelay, j.Restart.Delay, max(j.Restart.Delay, MaxDuration))

	const budgetField = "disruption.max_unavailable"
	switch budget := j.Disruption.MaxUnavailable; {
	case budget == Budget{} && j.TaskControl.Remote():
	case budget.Percent == 0:
		checkRange(p, budgetField, budget.Number, 1, MaxCount)
	case budget.Number != 0:
		p.invalid(budgetField, "is both a number and a percentage")
	default:
		checkRange(p, budgetField, budget.Percent, 1, 100)
	}

	j.Update.validateCanary(p)
	j.validateStartFirst(p)
	checkRange(p, "update.deadline", j.Update.Deadline, millisecond, MaxDuration)
	if minHealthy := j.Update.MinHealthy; minHealthy != nil {
		checkRange(p, "update.min_healthy", *minHealthy, 0, MaxDuration)
		if *minHealthy > j.Update.Deadline {
			p.invalid("update.min_healthy", "is %s, so no task could meet update.deadline, which is %s",
				*minHealthy, j.Update.Deadline)
		}
	}
}
