package taskcontrol

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// minInterval is the least time between the starts of two calls for one job.
	minInterval = 100 * time.Millisecond
	// renewAfter is when a controller is asked again about what it has approved, well before that lapses.
	renewAfter = shard.ApprovalLasts / 3
)

// remote is what is remembered of a controller that is called over HTTP.
type remote struct {
	// server is the job that serves it, if any.
	server string
	// reserved is the job's FirstCall as last seen. This leader may use the numbers from next up to end.
	reserved, next, end uint64

	calling bool
	// told is the digest of the last call, or nil if another is owed.
	told *[sha256.Size]byte
	// last is when that began, and again when to repeat it.
	last, again time.Time
	failures    int
	// turns counts the times that another of the server's tasks was tried.
	turns int
	// undecided says that the last answer asked for another call, which a notice then brings about.
	undecided bool
}

func (t *turn) callRemote(waiting []int) {
	r := &t.remote
	if r.calling {
		return
	}

	if r.failures > 0 && !t.now.Before(r.again) {
		r.turns++
	}

	t.awaitAvailable()
	call := t.compose(waiting)
	url, unreachable := t.address()
	digest := digestOf(call, url, t.job)

	repeat := r.failures > 0 || len(waiting) > 0 || (r.undecided && len(call.noticed) > 0)
	if news := r.told == nil || *r.told != digest; !news && (!repeat || !t.reached(r.again)) {
		return
	}
	if !t.reached(r.last.Add(minInterval)) || !t.number(call) {
		return
	}

	r.told, r.last = &digest, t.now
	if unreachable != nil {
		t.heard(t.job, call, Outcome{Err: unreachable, Answer: structs.ControlAnswer{Reason: unreachable.Error()}}, t.now)
		t.reached(r.again)
		return
	}
	call.URL, r.calling, t.calls = url, true, append(t.calls, call)
}

// number gives the call its sequence, or else asks for more numbers.
func (t *turn) number(call *Call) bool {
	r := &t.remote
	if first := t.job.Control.FirstCall; first != r.reserved {
		r.reserved, r.next, r.end = first, first, first+shard.CallsReserved
	}
	if r.next == r.end {
		t.news.Reserve = true
		return false
	}

	call.Request.Sequence, call.answer.Sequence = r.next, r.next
	r.next++
	return true
}

func (t *turn) compose(waiting []int) *Call {
	job, call := t.job, t.newCall()
	call.answer, call.asked = shard.Answer{Losses: job.Control.Losses, Completions: job.Control.Completions}, map[string]shard.Ticket{}
	request := &structs.ControlRequest{
		Job: call.Job.String(), Count: job.Size(), AdvanceNotices: t.notices(call),
		Request: []structs.ControlOperation{}, Completed: []structs.ControlOperation{}, Unhealthy: []int{},
	}

	for _, index := range waiting {
		operation := job.Task(index).Operation
		request.Request = append(request.Request, structs.ControlOperation{
			ID: structs.OperationID(operation.ID), Task: index, Cause: operation.Cause,
			Deadline: t.entitlement.StopsBy(job, operation), Approved: job.Stands(operation),
		})
	}
	if len(waiting) > structs.MaxControlOperations {
		slices.SortStableFunc(request.Request, func(a, b structs.ControlOperation) int { return a.Deadline.Compare(b.Deadline) })
		request.Request = request.Request[:structs.MaxControlOperations]
	}
	for _, asked := range request.Request {
		call.asked[asked.ID] = shard.Ticket{Index: asked.Task, Operation: job.Task(asked.Task).Operation.ID}
	}

	for _, done := range job.Control.Completed {
		completed := structs.ControlOperation{ID: structs.OperationID(done.ID), Task: done.Index, Cause: done.Cause}
		request.Completed = append(request.Completed, completed)
	}

	request.Unhealthy, call.Request = t.unhealthy(), request
	return call
}

// unhealthy returns the tasks that do not serve. Of a job that is moving, those are in either half, or between the two.
func (t *turn) unhealthy() []int {
	indexes, partner := []int{}, t.partner()
	for index := range t.job.Span() {
		holder := t.job
		if !holder.Holds(index) && partner != nil && partner.Holds(index) {
			holder = partner
		}

		task := holder.Task(index)
		if (index < holder.Count || holder.Has(index)) && !holder.Available(task, t.now) && task.Outcome == "" {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// partner returns the other half of a job that is moving, or nil.
func (t *turn) partner() *shard.Job {
	move := t.job.Move
	if move == nil {
		return nil
	}

	there := t.entitlement.Relative(move.Partner)
	if there == nil && t.stateOf != nil {
		there = t.stateOf(move.Partner).Entitlement(move.Partner)
	}
	if there != nil {
		if half := there.Job(t.job.Name); half != nil && half.Move != nil && half.Move.ID == move.ID {
			return half
		}
	}
	return nil
}

// digestOf sums up what is news to a controller. What its own answers bring about is not.
func digestOf(call *Call, url string, job *shard.Job) [sha256.Size]byte {
	operations := make([]uint64, len(call.Request.Request))
	for i, asked := range call.Request.Request {
		operations[i] = call.asked[asked.ID].Operation
	}
	return sha256.Sum256(fsm.Marshal([]any{
		url, call.Request.Count, operations, call.Request.Unhealthy, job.Control.Losses, job.Control.Completions, call.windows,
	}))
}

// address returns where to call. Of a job that serves the controller it is the first healthy task, or after failures the next.
func (t *turn) address() (string, error) {
	if t.control.Job == "" {
		return t.control.URL, t.entitlement.CheckCall(t.job)
	}
	server := t.entitlement.Job(t.control.Job)
	if server == nil {
		return "", fmt.Errorf("job %s/%s does not exist", t.entitlement.Name, t.control.Job)
	}

	var hosts []string
	for _, task := range server.Tasks() {
		if !task.Healthy() {
			continue
		}
		if at := slices.IndexFunc(server.SpecOf(task).Ports, func(port structs.Port) bool { return port.Name == t.control.Port }); at >= 0 {
			hosts = append(hosts, hostAndPort(t.entitlement.Machine(task.Placement.Machine).Address, task.Placement.Ports[at]))
		}
	}
	if len(hosts) == 0 {
		return "", fmt.Errorf("it has no healthy task with a port named %s", t.control.Port)
	}
	return "http://" + hosts[t.remote.turns%len(hosts)] + t.control.Path, nil
}

func hostAndPort(host string, port int) string {
	address, _ := netip.ParseAddr(host) // Root stores no other.
	return netip.AddrPortFrom(address, uint16(port)).String()
}

// heard takes a remote controller's answer, and has it committed unless it changes nothing.
func (w *conversation) heard(job *shard.Job, call *Call, outcome Outcome, now time.Time) {
	r, answer := &w.remote, call.answer
	answer.Reason, answer.Failed = outcome.Answer.Reason, outcome.Err != nil
	for _, id := range outcome.Answer.Ack {
		if ticket, asked := call.asked[id]; asked {
			answer.Ack = append(answer.Ack, ticket)
			delete(call.asked, id)
		}
	}

	wait := cmp.Or(outcome.Answer.RetryAfter.Std(), retryInterval)
	switch {
	case answer.Failed:
		wait = min(maxBackOff, retryInterval<<min(r.failures, 8))
		r.failures++
	case len(answer.Ack) > 0:
		wait, r.failures = min(max(wait, retryInterval), renewAfter), 0
	default:
		r.failures = 0
	}
	if wait > renewAfter && !answer.Failed {
		answer.RetryAfter = structs.Duration(min(wait, structs.MaxDuration.Std()))
	}
	r.calling, r.again = false, now.Add(wait)
	r.undecided = outcome.Answer.RetryAfter > 0
	w.news.Choices = call.newChoices(job, outcome.Answer.Notices)

	control := &job.Control
	tells := !answer.Failed && len(call.Request.Completed) > 0
	differs := answer.Reason != control.Reason || answer.Failed != control.Failed || answer.RetryAfter > 0 || !control.RetryAt.IsZero()
	if tells || differs || !repeats(job, answer.Ack, now) {
		w.news.Answer = &answer
	}
}

// repeats reports whether the approvals are those that stand already, in their order, and will for a good while yet.
func repeats(job *shard.Job, acks []shard.Ticket, now time.Time) bool {
	standing := 0
	for index, task := range job.Tasks() {
		if task.Waiting() == "" || !job.Stands(task.Operation) {
			continue
		}

		approval := &task.Operation.Approval
		if approval.Turn >= len(acks) || acks[approval.Turn] != (shard.Ticket{Index: index, Operation: task.Operation.ID}) ||
			approval.Until.Sub(now) < 2*renewAfter {
			return false
		}
		standing++
	}
	return standing == len(acks)
}
