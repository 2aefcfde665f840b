package reconcile

import (
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	// quietTime is how long a start or stop may take before its first stage is worth a report.
	quietTime = 250 * time.Millisecond
	// reportRetry is the wait for an acknowledgement.
	reportRetry = 3 * time.Second
)

// outbox holds a placement's newest report.
type outbox struct {
	// report has no sequence until this process has made one.
	report peer.Report
	// floor is the highest sequence that the servers are known to have.
	floor uint64
	// repeat asks for a new report even if nothing has changed.
	repeat bool

	unacked    bool
	sentAt     time.Time
	quietUntil time.Time
}

func (o *outbox) keepQuiet(now time.Time) { o.quietUntil = now.Add(quietTime) }

// serversHave notes a sequence of the servers'. One above ours is from an
// earlier agent whose clock was ahead, and makes them ignore our report.
func (o *outbox) serversHave(sequence uint64) {
	o.floor = max(o.floor, sequence)
	o.repeat = o.repeat || sequence > o.report.Sequence
}

// put makes a report the newest, if it is news.
func (o *outbox) put(report peer.Report, now time.Time) {
	report.Sequence = o.report.Sequence
	if !o.repeat && same(report, o.report) {
		return
	}

	report.Sequence = max(o.report.Sequence+1, uint64(max(now.UnixMicro(), 0)), o.floor+1)
	o.report, o.repeat, o.unacked, o.sentAt = report, false, true, time.Time{}
}

// same compares exits by identity, since a record keeps the one that it was given.
func same(a, b peer.Report) bool {
	if !a.StartedAt.Equal(b.StartedAt) || !a.RetryAt.Equal(b.RetryAt) {
		return false
	}
	a.StartedAt, a.RetryAt = b.StartedAt, b.RetryAt
	return a == b
}

func (StreamOpened) apply(r *Reconciler, _ time.Time) {
	r.streamOpen, r.leasesAskedAt = true, time.Time{}
	for _, p := range r.placements {
		p.outbox.sentAt = time.Time{}
	}
}

func (StreamClosed) apply(r *Reconciler, _ time.Time) { r.streamOpen = false }

func (e Acked) apply(r *Reconciler, _ time.Time) {
	for _, ack := range e.Acks {
		p := r.placementOf(placementKey(ack.Task, ack.Placement))
		if p != nil && ack.Sequence >= p.outbox.report.Sequence {
			p.outbox.unacked = false
			p.outbox.serversHave(ack.Sequence)
		}
	}
}

// report sends what the servers have not acknowledged of one set.
func (r *Reconciler) report(fleet bool, now time.Time) {
	if !r.streamOpen || !r.set(fleet).heard {
		return
	}

	var reports []peer.Report
	for _, p := range r.placements {
		if p.Fleet != fleet {
			continue
		}
		if r.listed {
			r.refresh(p, now)
		}

		if p.outbox.unacked && r.sendDue(&p.outbox.sentAt, reportRetry, now) {
			reports = append(reports, p.outbox.report)
		}
	}

	for chunk := range slices.Chunk(reports, peer.MaxReports) {
		r.effects.Reports = append(r.effects.Reports, peer.Reports{Machine: r.config.Machine, Reports: chunk, Fleet: fleet})
	}
}

// refresh describes the placement, unless the description is about to change or is not known.
func (r *Reconciler) refresh(p *placement, now time.Time) {
	report := p.baseReport()

	switch {
	case p.Ended:
		// Only the holder of its lease knows that no copy of this machine runs the task.
		report.State, report.Note, report.Final = p.endState(), p.waits, p.over() && !r.hasLiveRun(p.Key) && !p.unleased(now)
		if !p.over() {
			report.RetryAt = p.RetryAt
		}

	case p.suspended() && p.outbox.report.Suspended && !r.freezes(p):
		return // It is being thawed.

	case p.suspended():
		report.State, report.Suspended, report.Note = structs.TaskRunning, true, r.suspensionNote(p)

	case p.running():
		verdict, note := p.judge()
		if verdict == undecided && !p.outbox.report.Suspended {
			return
		}
		report.State, report.Healthy, report.Note = structs.TaskRunning, verdict == passing, note
		p.advertised = p.advertised || report.Healthy
		if p.health != nil {
			report.Stale, report.TemplateProblem = p.health.templates.Stale, p.health.templates.Problem
		}

	case p.current != nil && p.current.stopping():
		report.State = structs.TaskStopping
		if report.Unkillable {
			report.Note = "a process has outlived SIGKILL, and may be stuck in the kernel"
		}

	default:
		report.State, report.Note = structs.TaskStarting, r.startingNote(p)
	}

	if p.Ended || report.Healthy || r.due(p.outbox.quietUntil, now) {
		p.outbox.put(report, now)
	}
}

// baseReport has what a report says in every state.
func (p *placement) baseReport() peer.Report {
	report := peer.Report{Task: p.Key.Task, Run: p.Key.Run, Exit: p.Exit, Failures: p.Failures}
	if p.current != nil {
		report.StartedAt, report.Unkillable = p.current.StartedAt, p.current.Unkillable
		if !report.StartedAt.IsZero() {
			report.Generation = p.current.Holding.Grant.Generation
		}
		if p.current.live() {
			report.PID = p.current.PID
		}
	}
	return report
}

func (r *Reconciler) startingNote(p *placement) string {
	switch {
	case p.starting && !p.durable:
		return r.disk.problem
	case p.current != nil && p.current.Step != "":
		return "waits for its init step " + p.current.Step + ", whose output is in its log"
	}
	return p.waits
}

func (p *placement) endState() structs.TaskState {
	switch {
	case p.Exit.Cause == structs.ExitStopped, p.Exit.Cause == structs.ExitEvicted, p.assignment.Stop && !p.assignment.Batch:
		return structs.TaskStopped
	case p.Exit.Cause == structs.ExitLost:
		return structs.TaskUnknown
	case p.assignment.Batch && p.Exit.Succeeded():
		return structs.TaskSucceeded
	}
	return structs.TaskFailed
}
