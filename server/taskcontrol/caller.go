// Package taskcontrol asks jobs' controllers which of their tasks may stop, and records the answers. It stops
// nothing itself: the gate reads what has been recorded. Silence and nonsense are recorded as refusals.
//
// Caller is the pure core, and Loop makes its calls. Each job has calls of its own, so a slow controller delays no other job.
package taskcontrol

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// Topics are the changes that a Caller must be told of.
var Topics = []fsm.Topic{shard.TopicJob, shard.TopicTerms}

const (
	// retryInterval is the wait after a refusal that names no other, and the first after a failure, which doubles up to maxBackOff.
	retryInterval = 2 * time.Second
	maxBackOff    = 16 * time.Second
	// maxSteps is about the most that one command holds.
	maxSteps = 10_000
	// maxReasonRunes bounds what a controller can put into a job's status.
	maxReasonRunes = 200
)

// Call is one question for a controller. It has either a Request and its URL, or a Command and where to run it.
type Call struct {
	Job     structs.JobID
	Timeout time.Duration

	Request *structs.ControlRequest
	URL     string

	Command []string
	Machine string
	Task    structs.TaskID
	Run     structs.RunID
	Cause   structs.Cause

	with   *conversation
	answer shard.Answer
	reply  shard.Reply
	asked  map[string]shard.Ticket
	// noticed has the placements that the request's notices are about, and windows all that is news of those.
	noticed map[noticed]uint64
	windows []notice
}

// Outcome is what came of a Call.
type Outcome struct {
	// Err says why there is no answer.
	Err error
	// Answer is a remote controller's. A command has either Approved, or an Answer with only a Reason.
	Answer   structs.ControlAnswer
	Approved bool
}

// Caller knows which controllers need a call. All that it holds can be rebuilt from the state.
type Caller struct {
	// StateOf, if set, finds an entitlement of another shard, into or out of which a job is moving.
	StateOf func(entitlement string) *shard.State

	jobs  map[structs.JobID]*conversation
	dirty map[structs.JobID]bool
}

// conversation is what is remembered of one job's controller.
type conversation struct {
	// job is its id.
	job  uint64
	wake time.Time
	// news has yet to be committed.
	news shard.Consultation

	remote   remote
	commands map[uint64]*asking
}

// NewCaller returns a Caller with nothing to do.
func NewCaller() *Caller {
	return &Caller{jobs: map[structs.JobID]*conversation{}, dirty: map[structs.JobID]bool{}}
}

// Notice takes in the shard's changes.
func (c *Caller) Notice(state *shard.State, changes fsm.Changes) {
	consider := func(entitlement *shard.Entitlement) {
		for job := range entitlement.Jobs() {
			if job.Newest().Spec.TaskControl != nil {
				c.dirty[structs.JobID{Entitlement: entitlement.Name, Name: job.Name}] = true
			}
		}
	}
	if changes.Everything {
		for entitlement := range state.Entitlements() {
			consider(entitlement)
		}
	}

	changed := map[structs.JobID]bool{}
	for _, change := range changes.List {
		id := structs.JobID{Entitlement: change.Entitlement, Name: change.Name}
		switch entitlement, job := state.Job(id); {
		case change.Topic == shard.TopicTerms && entitlement != nil:
			for member := range entitlement.Family() {
				consider(member)
			}
		case c.jobs[id] != nil || (job != nil && job.Newest().Spec.TaskControl != nil):
			c.dirty[id] = true
		}
		changed[id] = true
	}

	// A controller that could not be reached may have come up, and one that was in a ring may have left it.
	for id, with := range c.jobs {
		if changed[structs.JobID{Entitlement: id.Entitlement, Name: with.remote.server}] {
			c.dirty[id] = true
		}
	}
}

// Next returns the calls to make now, and what to commit or nil. Each call's outcome must be given to Answered.
func (c *Caller) Next(state *shard.State, now time.Time) (calls []*Call, consult *shard.Consult) {
	for id, with := range c.jobs {
		if !with.wake.IsZero() && !with.wake.After(now) {
			with.wake, c.dirty[id] = time.Time{}, true
		}
	}

	news, steps := &shard.Consult{}, 0
	for _, id := range slices.SortedFunc(maps.Keys(c.dirty), shard.CompareJobs) {
		if steps >= maxSteps {
			break
		}
		delete(c.dirty, id)

		t := c.turnOf(state, id, now)
		if t == nil {
			continue
		}
		if t.take(); t.steps() == 0 {
			calls = append(calls, t.calls...)
			continue
		}

		// No call is made from a state that lacks what is known already, so the job comes again after the commit.
		t.news.Job, t.news.ID, c.dirty[id] = id, t.job.ID, true
		news.Jobs, steps = append(news.Jobs, t.news), steps+t.steps()
		t.news = shard.Consultation{}
	}

	if steps == 0 {
		return calls, nil
	}
	return calls, news
}

// Lost says that a command may not have been committed, so that its controllers are asked again.
func (c *Caller) Lost(consult *shard.Consult) {
	for _, news := range consult.Jobs {
		if with := c.jobs[news.Job]; with != nil {
			with.remote.told = nil
		}
	}
}

// Answered takes the outcome of a call.
func (c *Caller) Answered(state *shard.State, call *Call, outcome Outcome, now time.Time) {
	_, job := state.Job(call.Job)
	if c.jobs[call.Job] != call.with || job == nil {
		return
	}

	if outcome.Err = cmp.Or(outcome.Err, outcome.Answer.Validate()); outcome.Err != nil {
		outcome.Answer = structs.ControlAnswer{Reason: outcome.Err.Error()}
	}
	outcome.Answer.Reason = plain(outcome.Answer.Reason)

	if c.dirty[call.Job] = true; call.Request != nil {
		call.with.heard(job, call, outcome, now)
	} else {
		call.with.replied(job, call, outcome, now)
	}
}

// Wake returns when Next may have something even if nothing changes, or the zero time.
func (c *Caller) Wake() (first time.Time) {
	for _, with := range c.jobs {
		first = pace.Earlier(first, with.wake)
	}
	return first
}

// plain bounds a controller's text, and keeps it from steering a terminal.
func plain(text string) string {
	return strings.TrimSpace(peer.OneLine(fmt.Sprintf("%.*s", maxReasonRunes, text)))
}
