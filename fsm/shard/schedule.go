package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxLaunches is how many of its launches a job remembers.
const maxLaunches = 20

// Timetable is what a job's schedule has done. A launch runs the job's own tasks again, so two never overlap.
type Timetable struct {
	// Since is the newest tick that has been dealt with, or when the schedule began. No tick launches twice, because it only rises.
	Since time.Time `codec:"since,omitempty"`
	// Underway says that a launch has not ended, and Queued is the tick that waits for that.
	Underway    bool      `codec:"underway,omitempty"`
	Queued      time.Time `codec:"queued,omitempty"`
	LastSuccess time.Time `codec:"last_success,omitempty"`
	// Launches has the newest first. A stored list is never changed, only replaced.
	Launches []structs.Launch `codec:"launches,omitempty"`
}

// Tick is the newest that has come due. The scheduler works it out, so that no replica's zone files decide anything.
type Tick struct {
	At time.Time `codec:"at"`
	// Missed is the first that was passed over, if any was. If that is At too, it is later than catch_up allows.
	Missed time.Time `codec:"missed,omitempty"`
	Late   bool      `codec:"late,omitempty"`
}

// Dormant reports whether the job has a schedule, and no launch under way.
func (j *Job) Dormant() bool { return j.Newest().Spec.Schedule != nil && !j.Timetable.Underway }

// newestRun returns the newest launch that has run, or a zero one.
func (t *Timetable) newestRun() *structs.Launch {
	for i := range t.Launches {
		if !t.Launches[i].StartedAt.IsZero() {
			return &t.Launches[i]
		}
	}
	return &structs.Launch{}
}

// note adds to the history, from which the newest run is never pushed by ticks that had none.
func (t *Timetable) note(launch structs.Launch) {
	t.Launches = slices.Concat([]structs.Launch{launch}, t.Launches)
	if oldest := len(t.Launches) - 1; oldest == maxLaunches {
		if t.newestRun() == &t.Launches[oldest] {
			oldest--
		}
		t.Launches = slices.Delete(t.Launches, oldest, oldest+1)
	}
}

// reschedule begins a schedule that is new or changed, from now. Before is the one that the job had, or nil if that was not in force.
func (tx *txn) reschedule(job *Job, before *structs.Schedule) {
	switch schedule := job.Newest().Spec.Schedule; {
	case schedule == nil:
		job.Timetable = Timetable{Since: job.Timetable.Since}
	case before == nil || before.Cron != schedule.Cron || before.TimeZone != schedule.TimeZone:
		if job.Timetable.Queued = (time.Time{}); tx.step.Now.After(job.Timetable.Since) { // An earlier leader's clock may have been ahead.
			job.Timetable.Since = tx.step.Now
		}
	}
}

// tick deals with a tick, unless that has been done.
func (tx *txn) tick(job *Job, tick *Tick) bool {
	if tick == nil || job.Newest().Spec.Schedule == nil || job.Stopped || !tick.At.After(job.Timetable.Since) {
		return false
	}
	table, overlap := &job.Timetable, job.Newest().Spec.Schedule.Overlap
	table.Since = tick.At

	switch {
	case tick.Late:
		tx.pass(job, tick.Missed, structs.LaunchMissed, "no leader saw it, or any tick up to "+stamp(tick.At)+", within catch_up")
		return true
	case !tick.Missed.IsZero():
		tx.pass(job, tick.Missed, structs.LaunchMissed, "no leader saw it, or any tick before "+stamp(tick.At)+", in time")
	}

	switch {
	case !table.Underway || overlap == structs.OverlapReplace:
		tx.launch(job, structs.Launch{Tick: tick.At})
	case overlap == structs.OverlapQueue && table.Queued.IsZero():
		table.Queued = tick.At
	default:
		tx.pass(job, tick.At, structs.LaunchSkipped, "the launch before it had not ended")
	}
	return true
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (tx *txn) pass(job *Job, tick time.Time, state structs.LaunchState, why string) {
	job.Timetable.note(structs.Launch{Tick: tick, State: state, Reason: why})
	tx.jobEvent("job.skipped", job, "was not launched for "+stamp(tick)+": "+why)
}

func (tx *txn) launch(job *Job, launch structs.Launch) structs.JobChange {
	tx.endLaunch(job, structs.LaunchReplaced, "")
	tx.refreshSecrets(job)
	job.editNewest(func(version *Version) { version.AwaitsJobs = len(version.Spec.After) > 0 })
	job.runAgain(nil)

	launch.State, launch.Version, launch.StartedAt = structs.LaunchRunning, job.Newest().Number, tx.step.Now
	job.Timetable.note(launch)
	job.Timetable.Underway = true

	if launch.Manual {
		tx.jobEvent("job.launched", job, "was launched by hand")
	} else {
		tx.jobEvent("job.launched", job, "was launched for "+stamp(launch.Tick))
	}
	return tx.beginRollout(job, true)
}

func (tx *txn) endLaunch(job *Job, state structs.LaunchState, reason string) {
	table := &job.Timetable
	if !table.Underway {
		return
	}

	table.Underway, table.Launches = false, slices.Clone(table.Launches)
	launch := table.newestRun()
	if launch.State, launch.Reason, launch.EndedAt = state, reason, tx.step.Now; state == structs.LaunchSucceeded {
		table.LastSuccess = tx.step.Now
	}
	job.editNewest(func(version *Version) { version.AwaitsJobs = false })
}

// concludeLaunch follows the end of a rollout, and begins the launch that has waited for it.
func (tx *txn) concludeLaunch(job *Job) {
	switch {
	case job.Stopped:
	case job.Preparing() && job.Tally.Placed > 0:
		return // A version that is held back stops no task.
	case job.Rollout.State == structs.RolloutHalted:
		tx.endLaunch(job, structs.LaunchFailed, job.Rollout.Reason)
	default:
		tx.endLaunch(job, structs.LaunchSucceeded, "")
	}

	if queued := job.Timetable.Queued; !queued.IsZero() {
		job.Timetable.Queued = time.Time{}
		tx.launch(job, structs.Launch{Tick: queued})
	}
}

// LaunchJob runs a scheduled job now. It answers with a structs.JobChange.
type LaunchJob struct {
	Job structs.JobID `codec:"job"`
}

// Kind implements fsm.Command.
func (*LaunchJob) Kind() string { return "job.launch" }

// Apply implements fsm.Command.
func (c *LaunchJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		var why string
		switch schedule := job.Newest().Spec.Schedule; {
		case schedule == nil:
			why = "has no schedule: `twine job restart` runs a job again"
		case job.Stopped:
			why = "is stopped: `twine job restart` resumes its schedule"
		case job.Timetable.Underway && schedule.Overlap != structs.OverlapReplace:
			why = "has a launch under way: wait for it, or start it again with `twine job restart`"
		default:
			return tx.launch(job, structs.Launch{Tick: step.Now, Manual: true}), nil
		}
		return nil, structs.Errorf(structs.CodeConflict, "job %s %s", c.Job, why)
	})
}
