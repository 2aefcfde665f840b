package simtest

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/liveness"
)

// judge is the loop around the real tracker, for one term.
type judge struct {
	life    *life
	log     *replica
	tracker *liveness.Tracker

	// began, heard and left are the true times of the term's start and of each machine's news.
	began       time.Duration
	heard, left map[string]time.Duration
}

// judging is a judge's verdicts.
type judging struct {
	judge    *judge
	verdicts []fsm.Verdict
}

func (s *server) startJudging(leading *life, term uint64, log *replica, subject liveness.Subject) {
	j := &judge{life: leading, log: log, tracker: liveness.NewTracker(s.clock()), began: s.w.now}
	j.heard, j.left = map[string]time.Duration{}, map[string]time.Duration{}
	s.judges[log] = j

	var pass func()
	pass = func() {
		j.forgetOthers(subject)
		verdicts := j.tracker.Judge(subject.Machines, s.clock())
		if len(verdicts) == 0 {
			leading.after(liveness.JudgeInterval, pass)
			return
		}
		s.w.on.judged.fire(judging{judge: j, verdicts: verdicts})

		proposed := verdictProposal(subject, fsm.Origin{Term: term}, verdicts)
		log.propose(leading, proposed, func([]byte) { leading.after(liveness.JudgeInterval, pass) })
	}
	pass()
}

// forgetOthers drops the goodbyes of machines that have left the group. One that comes back has been heard elsewhere.
func (j *judge) forgetOthers(subject liveness.Subject) {
	maps.DeleteFunc(j.left, func(id string, _ time.Duration) bool {
		return !slices.ContainsFunc(slices.Collect(subject.Machines), func(m liveness.Standing) bool { return m.ID == id })
	})
}

func verdictProposal(subject liveness.Subject, origin fsm.Origin, verdicts []fsm.Verdict) *proposal {
	return &proposal{origin: origin, command: verdicts, data: subject.Entry(origin, verdicts)}
}

func (j *judge) hear(beats liveness.Beats) {
	j.tracker.Hear(beats, j.life.clock())

	for _, id := range beats.Alive {
		j.heard[id] = j.life.w.now
	}
	for _, id := range beats.Restarting {
		j.left[id] = j.life.w.now
	}
}
