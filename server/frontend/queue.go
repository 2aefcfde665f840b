package frontend

import (
	"context"
	"crypto/ed25519"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/queuecall"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListQueues returns a page of one entitlement's queues, or of all.
func (f *Frontend) ListQueues(only string, page paging.Page) (queues []structs.QueueSummary, next string, err error) {
	return pageOfJobs(f, only, page, func(entitlement *shard.Entitlement, job *shard.Job) (structs.QueueSummary, bool) {
		id, is := job.Newest().Spec.Dispatches()
		if !is {
			return structs.QueueSummary{}, false
		}

		running := func(suffix string) int {
			if workers := entitlement.Job(id.Name + suffix); workers != nil {
				return view.JobSummary(entitlement, workers).Running
			}
			return 0
		}
		dispatcher := view.JobSummary(entitlement, job)
		return structs.QueueSummary{
			QueueID: id, Dispatcher: dispatcher.State, CreatedAt: dispatcher.CreatedAt,
			Workers: running(structs.WorkersSuffix), Opportunistic: running(structs.OpportunisticSuffix),
		}, true
	})
}

// CallQueue passes a call on to its queue's dispatcher. While that runs it asks no leader, and nothing is logged.
func (f *Frontend) CallQueue(ctx context.Context, by structs.Identity, call structs.QueueCall) (answer structs.QueueAnswer, _ error) {
	target, err := f.findDispatcher(by, call)
	if err != nil {
		f.Sync(ctx, call.Queue.Entitlement, "")
		if target, err = f.findDispatcher(by, call); err != nil {
			return answer, err
		}
	}

	key := ed25519.NewKeyFromSeed(f.Replicas.Root.Store.State().Cluster.ControlKeys[0])
	if answer, err = f.Relay.Call(ctx, target, key, call); err != nil {
		return answer, dispatcherAway(call.Queue, "does not answer: "+err.Error())
	} else if answer.Error != nil {
		return answer, dispatcherRefusal(answer.Error)
	}
	return answer, nil
}

// dispatcherRefusal keeps a job from speaking for the server: a page signs out when it hears that its token has ended.
func dispatcherRefusal(refusal *structs.Error) error {
	switch refusal.Code {
	case structs.CodeInvalid, structs.CodeTooLarge, structs.CodeNotFound, structs.CodeConflict, structs.CodeRateLimited:
		return refusal
	}
	return structs.Errorf(structs.CodeUnavailable, "%.500s", refusal.Message)
}

func dispatcherAway(id structs.QueueID, why string) error {
	return structs.Errorf(structs.CodeUnavailable, "the dispatcher of queue %s %s; see `twine job status %s`",
		id, why, id.Job(structs.DispatcherSuffix))
}

func (f *Frontend) findDispatcher(by structs.Identity, call structs.QueueCall) (target queuecall.Target, _ error) {
	id := call.Queue.Job(structs.DispatcherSuffix)
	entitlement, job, err := f.findJob(id)
	if err != nil && structs.CodeOf(err) != structs.CodeNotFound {
		return target, err
	}
	if job == nil || !dispatches(job) {
		return target, structs.Errorf(structs.CodeNotFound, "queue %s does not exist: see `twine queue list`", call.Queue)
	}

	// An item is a command on the host, whoever made the queue.
	if err := entitlement.Spec.Permits(&structs.TaskSpec{}); err != nil && call.Submit != nil && by.Role != structs.RoleAdmin {
		return target, structs.Errorf(structs.CodeForbidden, "items are commands on the host, and %v", err)
	}
	// Until it is healthy it may not have its port, and any process of the machine could.
	if !job.Has(0) || !hasProcess(job.Task(0)) || !job.Task(0).Placement.Run.Healthy {
		return target, dispatcherAway(call.Queue, "is not running")
	}

	task := job.Task(0)
	target = queuecall.Target{Machine: task.Placement.Machine, Run: liveRun(id, 0, task)}
	if err := f.unreachable(target.Machine); err != nil {
		return target, dispatcherAway(call.Queue, "cannot be reached: "+err.Error())
	}
	target.Port, err = findPort(target.Run.Task, job.SpecOf(task), task.Placement.Ports, structs.QueuePort)
	return target, err
}

func dispatches(job *shard.Job) bool {
	_, is := job.Newest().Spec.Dispatches()
	return is
}
