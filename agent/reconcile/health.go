package reconcile

import (
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

type verdict int

const (
	// undecided is the verdict on a run that an earlier agent started. It may
	// have been healthy, so it takes as many failures to fail as a healthy one.
	undecided verdict = iota
	passing
	failing
)

// health is what the checks of one run have shown.
type health struct {
	key    Key
	checks []checkState
	// templates has no bearing on whether it is healthy.
	templates Templated
}

type checkState struct {
	verdict verdict
	// hasPassed ends the start_grace. A new agent cannot know it, and allows what is left of the grace.
	hasPassed bool
	// streak counts the failures in a row, and latest is the reason for the last.
	streak int
	latest string
	// since is when the check began to hold the run unhealthy.
	since time.Time
	// noted is the reason that the servers are told, chosen at notedAt.
	noted   string
	notedAt time.Time
}

// watch has the current run probed for as long as it runs.
func (r *Reconciler) watch(p *placement) {
	if p.Ended || p.current == nil || p.current.stage() != stageRunning {
		r.unwatch(p)
		return
	}
	if p.health != nil || len(p.spec.Checks)+len(p.spec.Templates) == 0 {
		return
	}

	p.health = &health{key: p.Key, checks: make([]checkState, len(p.spec.Checks))}
	if p.startedHere {
		for i := range p.health.checks {
			p.health.checks[i] = checkState{verdict: failing, since: p.current.StartedAt}
		}
	}
	r.effects.Watch = append(r.effects.Watch, Watch{Launch: p.launch(), StartedAt: p.current.StartedAt})
}

func (r *Reconciler) unwatch(p *placement) {
	if p.health != nil {
		r.effects.Unwatch = append(r.effects.Unwatch, p.health.key)
		p.health = nil
	}
}

func (e Checked) apply(r *Reconciler, now time.Time) {
	p := r.placementOf(e.Key)
	if p == nil || p.health == nil || p.health.key != e.Key || e.Check >= len(p.spec.Checks) {
		return
	}

	state := &p.health.checks[e.Check]
	if e.Failure == "" {
		*state = checkState{verdict: passing, hasPassed: true}
		return
	}

	if p.excuses(p.spec.Checks[e.Check], now) {
		return
	}

	state.streak, state.latest = state.streak+1, e.Failure
	if state.verdict != failing && state.streak >= p.spec.Checks[e.Check].Failures {
		state.verdict, state.since = failing, now
	}

	// Each new note costs a commit, and a reason may differ with every probe. So
	// a note stands for at least as long as the check had been failing before it.
	stands := max(state.notedAt.Sub(state.since), time.Second)
	if state.verdict == failing && e.Failure != state.noted && (state.noted == "" || now.Sub(state.notedAt) >= stands) {
		state.noted, state.notedAt = e.Failure, now
	}
}

// judge sums up the checks of a running placement, and names the first that fails.
func (p *placement) judge() (verdict, string) {
	if p.health == nil {
		return passing, ""
	}

	overall := passing
	for i, state := range p.health.checks {
		switch state.verdict {
		case failing:
			return failing, checkNote(p.spec.Checks[i], state.noted)
		case undecided:
			overall = undecided
		case passing:
		}
	}
	return overall, ""
}

// failedTooLong says which check has outlasted its RestartAfter, if one has.
func (r *Reconciler) failedTooLong(p *placement, now time.Time) string {
	if p.health == nil {
		return ""
	}

	for i, state := range p.health.checks {
		check := p.spec.Checks[i]
		since, limit, grace := state.since, check.RestartAfter.Std(), ""
		if end := p.current.StartedAt.Add(check.StartGrace.Std() + p.Pause.Total); !state.hasPassed && end.After(since) {
			since, grace = end, " after its start_grace of "+check.StartGrace.String()
		}

		if state.verdict == failing && limit > 0 && r.due(since.Add(limit), now) {
			return fmt.Sprintf("was unhealthy for %s%s: %s", limit, grace, checkNote(check, state.latest))
		}
	}
	return ""
}

func checkNote(check structs.Check, reason string) string {
	var name string
	switch {
	case len(check.Command) > 0:
		name = fmt.Sprintf("the check command %.60q", check.Command[0])
	case check.GRPC:
		name = "the gRPC check of port " + check.Port
	case check.Path != "":
		name = fmt.Sprintf("the HTTP check of %.60q on port %s", check.Path, check.Port)
	default:
		name = "the TCP check of port " + check.Port
	}

	if reason == "" {
		return name + " has not passed yet"
	}
	return name + " failed: " + reason
}
