package structs

// JobScope says which machines a system job covers. Empty means those of its entitlement.
type JobScope string

// ScopeFleet covers every machine, free or owned by anyone. Such a job is a fleet job.
const ScopeFleet JobScope = "fleet"

func (j *Job) validateScope(p *problems) {
	switch {
	case j.Scope == "":
	case j.Scope != ScopeFleet:
		p.invalid("scope", `is %s: write "fleet" for every machine, or leave it out for those of the entitlement`, quote(string(j.Scope)))
	case j.Type != JobSystem:
		p.invalid("scope", `applies only to a system job: add type = "system"`)
	case j.Resources.GPU != 0:
		p.invalid("resources.gpu", "does not apply to a fleet job, because a machine's GPUs are its owner's")
	case j.Resources.Exclusive:
		p.invalid("resources.exclusive", "does not apply to a fleet job, because a machine's cores are its owner's")
	case j.Resources.Power != 0:
		p.invalid("resources.power", "does not apply to a fleet job, because a machine's allowance is its owner's")
	case j.Priority != nil && *j.Priority != DefaultPriority:
		p.invalid("priority", "does not apply to a fleet job, which neither preempts nor is preempted")
	}
}
