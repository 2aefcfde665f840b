package structs

// maxCanaries bounds update.canary. They are chosen in one log entry.
const maxCanaries = 1000

// PromoteJobRequest lets a version go on from its canaries to all tasks.
type PromoteJobRequest struct {
	// Version, if set, has the request refused unless it is still the job's newest.
	Version int `json:"version,omitempty"`
}

func (u Update) validateCanary(p *problems) {
	checkRange(p, "update.canary", u.Canary, 0, maxCanaries)
	if u.AutoPromote && u.Canary == 0 {
		p.invalid("update.auto_promote", "applies only to a job with canaries: set update.canary")
	}
}
