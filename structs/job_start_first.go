package structs

// StartsFirst reports whether a job with update.start_first has a stand-in ready before a stop for the cause.
// The other causes need the task's room at once, or leave it no replacement.
func (c Cause) StartsFirst() bool {
	return c == CauseUpdate || c == CauseRestart || c == CauseRequire || c.Drains() || c.Relocates()
}

func (j *Job) validateStartFirst(p *problems) {
	const field = "update.start_first"
	switch {
	case !j.Update.StartFirst:
	case j.Type == JobSystem:
		p.invalid(field, "does not apply to a system job, which has one task on each machine")
	case j.Gang:
		p.invalid(field, "does not apply to a gang, whose tasks are placed together")
	}
}
