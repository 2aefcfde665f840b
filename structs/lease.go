package structs

import "time"

// The limits on a task's lease.
const (
	MinLease = Duration(5 * time.Second)
	maxLease = Duration(time.Hour)
)

func (j *Job) validateLease(p *problems) {
	switch {
	case j.Lease == 0:
	case j.Type == JobSystem:
		p.invalid("lease", "does not apply to a system job, whose tasks are never replaced on another machine")
	case j.Update.StartFirst:
		p.invalid("lease", "cannot go with update.start_first, which runs a stand-in beside the task that it replaces")
	default:
		checkRange(p, "lease", j.Lease, MinLease, maxLease)
	}
}
