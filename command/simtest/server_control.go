package simtest

import (
	"errors"
	"path"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// The tempers of controllers. One is the last part of a URL, or the whole of a command.
const (
	// fickle approves a random subset.
	fickle = "fickle"
	hung   = "hung"
	broken = "broken"
	// lying approves operations that it was not asked about.
	lying = "lying"
)

// controlling is the loop around the real caller, for one term.
type controlling struct {
	server *server
	log    *replica
	life   *life
	term   uint64

	core  *taskcontrol.Caller
	feed  *fsm.Feed
	busy  bool
	alarm alarm
}

// approval is a controller's yes, with the serial of the last entry that its call showed.
type approval struct {
	job       structs.JobID
	operation string
	basis     uint64
}

func (r *replica) startControlling(leading *life, term uint64) {
	s := r.server
	l := &controlling{server: s, log: r, life: leading, term: term, core: taskcontrol.NewCaller()}
	l.feed = r.shardStore.Feed(untilDropped, taskcontrol.Topics...)

	s.addLoop(leading, func() {
		if !l.busy && signalled(l.feed.Ready) {
			l.pass()
		}
	})
}

func (l *controlling) pass() {
	s := l.server
	if l.busy {
		return
	}

	changes := l.feed.Take()
	state := l.log.shardStore.State()
	l.core.Notice(state, changes)

	calls, consult := l.core.Next(state, s.clock())
	for _, call := range calls {
		l.call(call, state, l.log.serial())
	}
	if l.busy = consult != nil; !l.busy {
		l.alarm.set(l.life, l.core.Wake(), l.pass)
		return
	}

	l.alarm = alarm{}
	l.log.propose(l.life, newProposal(fsm.Origin{Term: l.term}, consult), func(answer []byte) {
		if l.busy = false; fsm.DecodeAnswer(answer, nil) == nil {
			l.pass()
		} else {
			l.core.Lost(consult)
			l.life.after(pace.RetryPause, l.pass)
		}
	})
}

func (l *controlling) call(call *taskcontrol.Call, state *shard.State, basis uint64) {
	w := l.server.w
	temper, asked := path.Base(call.URL), []string{}
	if call.Request == nil {
		_, job := state.Job(call.Job)
		temper, asked = call.Command[0], append(asked, structs.OperationID(job.Task(call.Task.Index).Operation.ID))
	} else {
		for _, operation := range call.Request.Request {
			if operation.Deadline.After(l.server.clock()) {
				asked = append(asked, operation.ID)
			}
		}
	}

	outcome, delay := taskcontrol.Outcome{Answer: structs.ControlAnswer{Reason: "not now"}}, w.upTo(oneOf(w, time.Millisecond, time.Second))
	switch temper {
	case hung:
		outcome.Err, delay = errors.New("it took too long"), call.Timeout
	case broken:
		outcome.Err = errors.New("connection refused")
	case lying:
		outcome.Answer.Ack = []string{"op-1", structs.OperationID(state.Entitlement(call.Job.Entitlement).LastID + 1), ""}
	default:
		for _, id := range asked {
			if w.chance(60) {
				outcome.Answer.Ack, outcome.Approved = append(outcome.Answer.Ack, id), true
				w.on.approved.fire(approval{job: call.Job, operation: id, basis: basis})
			}
		}
	}

	outcome.Answer.Notices = w.choose(call, temper)

	l.life.after(delay, func() {
		l.core.Answered(l.log.shardStore.State(), call, outcome, l.server.clock())
		l.pass()
	})
}

// withController gives a job a controller, or takes it away.
func (u *users) withController(file structs.Job) structs.Job {
	w := u.w
	if file.TaskControl = nil; w.chance(75) {
		return file
	}

	temper := oneOf(w, fickle, fickle, fickle, hung, broken, lying)
	file.TaskControl = &structs.TaskControl{Timeout: structs.Duration(3 * time.Second), MaxDelay: oneOf(w, seconds(4, 15)...)}
	if w.chance(35) {
		file.TaskControl.Command = []string{temper}
		return file
	}

	if file.TaskControl.URL = "http://controller/" + temper; w.chance(60) {
		file.Disruption = structs.Disruption{}
	}
	return file
}
