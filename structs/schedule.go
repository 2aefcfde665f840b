package structs

import (
	"cmp"
	"time"
)

// Overlap says what becomes of a tick that comes while the launch before it goes on.
type Overlap string

// The overlap rules.
const (
	OverlapSkip Overlap = "skip"
	// OverlapQueue launches it when the other has ended. One tick waits at most.
	OverlapQueue Overlap = "queue"
	// OverlapReplace stops the other, through the gate.
	OverlapReplace Overlap = "replace"
)

const (
	// defaultCatchUp is how late a tick may be and still launch.
	defaultCatchUp = Duration(time.Hour)
	// MinCatchUp outlasts an election.
	MinCatchUp = Duration(10 * time.Second)
)

// Schedule runs a batch job at each tick of a cron line.
type Schedule struct {
	// Cron has the minute, hour, day, month and weekday of the ticks, with optional seconds before them.
	Cron string `json:"cron"`
	// TimeZone is a name from the IANA database.
	TimeZone string `json:"time_zone,omitempty"`
	// Overlap is what a tick does while the last launch goes on.
	Overlap Overlap `json:"overlap,omitempty"`
	// CatchUp is how late the newest of the ticks that were missed may still launch. The others never do.
	CatchUp Duration `json:"catch_up,omitempty"`
}

// LaunchState says what became of a tick.
type LaunchState string

// The launch states. The last two never ran.
const (
	LaunchRunning   LaunchState = "running"
	LaunchSucceeded LaunchState = "succeeded"
	LaunchFailed    LaunchState = "failed"
	LaunchStopped   LaunchState = "stopped"
	LaunchReplaced  LaunchState = "replaced"
	LaunchSkipped   LaunchState = "skipped"
	LaunchMissed    LaunchState = "missed"
)

// Launch is one run of all a scheduled job's tasks, or a tick that had none.
type Launch struct {
	// Tick is when it was due, or was asked for if it is Manual.
	Tick   time.Time   `json:"tick"`
	Manual bool        `json:"manual,omitempty"`
	State  LaunchState `json:"state"`
	// Reason says why it failed or did not run.
	Reason string `json:"reason,omitempty"`
	// Version is that of the job which it ran.
	Version   int       `json:"version,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// ScheduleStatus is how a job's schedule stands.
type ScheduleStatus struct {
	// NextTick is unset while the job is stopped.
	NextTick time.Time `json:"next_tick,omitzero"`
	// QueuedTick is the tick that waits for the launch before it.
	QueuedTick time.Time `json:"queued_tick,omitzero"`
	// LastSuccessAt is set once a launch has succeeded.
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	// Launches has the newest first.
	Launches []Launch `json:"launches"`
}

func (s *Schedule) withDefaults() *Schedule {
	if s == nil {
		return nil
	}
	return &Schedule{
		Cron: s.Cron, TimeZone: cmp.Or(s.TimeZone, "UTC"), Overlap: cmp.Or(s.Overlap, OverlapSkip), CatchUp: cmp.Or(s.CatchUp, defaultCatchUp),
	}
}

// validateSchedule does not read the cron line or the zone.
func (j *Job) validateSchedule(p *problems) {
	switch s := j.Schedule; {
	case s == nil:
	case j.Type != JobBatch:
		p.invalid("schedule", `applies only to a batch job: add type = "batch"`)
	default:
		checkChoice(p, "schedule.overlap", s.Overlap, OverlapSkip, OverlapQueue, OverlapReplace)
		checkRange(p, "schedule.catch_up", s.CatchUp, MinCatchUp, MaxDuration)
	}
}
