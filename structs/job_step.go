package structs

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

const (
	// defaultStepTimeLimit bounds one run of a before_rollout step.
	defaultStepTimeLimit = Duration(time.Hour)
	// stepSuffix makes the name of the batch job that runs a step.
	stepSuffix = "-before-rollout"
)

// Step is a command that must succeed once before any task runs a version, such as a schema migration.
type Step struct {
	// Command is what the step runs.
	Command []string `json:"command,omitempty"`
	// TimeLimit ends a run as a failure.
	TimeLimit Duration `json:"time_limit,omitempty"`
	// Retries is how often a failed step is run again.
	Retries int `json:"retries,omitempty"`
	// Resources, if set, take the place of the job's.
	Resources *TaskResources `json:"resources,omitempty"`
}

// StepJobName returns the name of the batch job that runs the named job's step.
func StepJobName(job string) string { return job + stepSuffix }

// StepJob returns the batch job that runs the job's step for a version. The job has a step, and its defaults.
func (j *Job) StepJob(version int) Job {
	step := j.BeforeRollout
	run := Job{
		Name: StepJobName(j.Name), Entitlement: j.Entitlement, Type: JobBatch, Count: new(1), Retries: &step.Retries,
		Priority: j.Priority, Borrow: j.Borrow, TaskSpec: j.TaskSpec, Placement: Placement{Require: j.Require, Prefer: j.Prefer},
	}
	run.Command, run.TimeLimit, run.Resources = step.Command, step.TimeLimit, *cmp.Or(step.Resources, &j.Resources)
	run.Args, run.Checks, run.Restart, run.Volumes = nil, nil, Restart{}, nil

	run.Templates = slices.Clone(j.Templates)
	for i := range run.Templates {
		run.Templates[i].OnChange, run.Templates[i].Signal = OnChangeNone, ""
	}

	run.Env = map[string]string{"TWINE_ROLLOUT_VERSION": strconv.Itoa(version)}
	maps.Copy(run.Env, j.Env)

	// The environment may name the ports, and the old version still holds those that are static.
	run.Ports = slices.Clone(j.Ports)
	for i := range run.Ports {
		run.Ports[i].Static, run.Ports[i].Tags = 0, nil
	}
	return run
}

func (s *Step) withDefaults() *Step {
	if s == nil {
		return nil
	}

	step := *s
	if step.TimeLimit = cmp.Or(step.TimeLimit, defaultStepTimeLimit); step.Resources != nil {
		step.Resources = new(TaskSpec{Resources: *step.Resources}.withDefaults().Resources)
	}
	return &step
}

func (j *Job) validateStep(p *problems) {
	const field = "before_rollout"
	step := j.BeforeRollout
	switch {
	case step == nil:
		return
	case j.Type != JobService:
		p.invalid(field, "applies only to service jobs")
		return
	case len(StepJobName(j.Name)) > MaxNameLength:
		p.invalid(field, "runs as the job %s, so the job's name may have %d characters at most",
			quote(StepJobName(j.Name)), MaxNameLength-len(stepSuffix))
	}
	checkRange(p, field+".time_limit", step.TimeLimit, Duration(time.Millisecond), MaxDuration)
	checkRange(p, field+".retries", step.Retries, 0, MaxAttempts)

	// The rest is checked as a task's would be, but for what the job's own check has reported.
	ports := slices.Clone(j.Ports)
	for i := range ports {
		ports[i].To = 0
	}
	own := TaskSpec{Command: step.Command, Ports: ports, Resources: *cmp.Or(step.Resources, &TaskResources{})}.withDefaults()
	var found, known problems
	own.validate(&found)
	j.validatePorts(&known)
	for _, problem := range found[len(known):] {
		p.add(field+"."+problem.Field, Errorf(problem.Code, "%s: %s", field, problem.Message))
	}
	j.validateStepVolumes(p)
}

// validateStepVolumes is for a job that is sound so far. What is wrong without its volumes must then refer to one.
func (j *Job) validateStepVolumes(p *problems) {
	if len(*p) > 0 || len(j.Volumes) == 0 {
		return
	}

	run, found := j.StepJob(0), problems{}
	run.Env = j.Env
	if run.validate(&found); len(found) > 0 {
		p.invalid("before_rollout", "runs with the job's %s and with no volume, so that cannot refer to one", found[0].Field)
	}
}
