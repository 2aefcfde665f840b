package shard

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicSummary changes with a job's Summary. It is apart from TopicJob, so that usage wakes no planner.
const TopicSummary fsm.Topic = "summary"

// Summary is what is remembered of a job's samples, which are themselves never logged. A stored one is never changed, only replaced.
type Summary struct {
	Job string `codec:"job"`
	// Through is the time of its last sample.
	Through time.Time            `codec:"through"`
	History structs.UsageHistory `codec:"history"`
}

var summaryTable = fsm.MapTable("usage_summaries",
	func(e *Entitlement) *fsm.Map[string, *Summary] { return &e.summaries },
	func(summary *Summary) string { return summary.Job })

// Summary returns that of the named job, or nil if none of its usage has been stored.
func (a *Account) Summary(job string) *Summary { return a.summaries.Get(job) }

// RecordUsage adds to the summaries of jobs.
type RecordUsage struct {
	Jobs []UsageRecord `codec:"jobs"`
}

// UsageRecord sums up a job's samples from the start of its Point until Through, within one structs.UsagePeriod.
type UsageRecord struct {
	Job     structs.JobID      `codec:"job"`
	ID      uint64             `codec:"id"`
	Through time.Time          `codec:"through"`
	Point   structs.UsagePoint `codec:"point"`
}

// Kind implements fsm.Command.
func (*RecordUsage) Kind() string { return "usage.record" }

// Apply implements fsm.Command.
func (c *RecordUsage) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, record := range c.Jobs {
		member, job := s.Job(record.Job)
		if job == nil || job.ID != record.ID {
			continue
		}

		summary := Summary{Job: job.Name}
		if old := member.Summary(job.Name); old != nil {
			summary = *old
		}
		if record.Through.After(summary.Through) {
			summary.Through, summary.History = record.Through, summary.History.With(record.Point)
			open.of(member.Name).putSummary(&summary)
		}
	}
	return nil, nil
}

func (tx *txn) putSummary(summary *Summary) {
	tx.summaries.Set(summary.Job, summary)
	tx.changed(TopicSummary, summary.Job)
}
