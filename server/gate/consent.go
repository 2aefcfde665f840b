package gate

import (
	"cmp"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Halts reports whether the job's rollout keeps the waiting operation from starting, whoever approves it.
func Halts(job *shard.Job, cause structs.Cause) bool {
	return (job.Rollout.State == structs.RolloutHalted || job.Preparing()) && cause.Rolls()
}

// AwaitsApproval reports whether it is the controller that holds the task's waiting operation. It reads no
// clock, and needs none: an approval is recorded anew or withdrawn before it lapses, and an overruling is recorded.
func AwaitsApproval(entitlement *shard.Entitlement, job *shard.Job, task *shard.Task) bool {
	control, operation := entitlement.Controller(job), task.Operation
	return control != nil && (control.Remote() || task.Answers()) &&
		!Halts(job, operation.Cause) && !job.Stands(operation) && operation.Approval.Overruled == ""
}

// Refusal says what the controller has said of an operation that awaits its approval. It is "" for
// a command that has not been run, because something else would hold the operation anyway.
func Refusal(job *shard.Job, task *shard.Task) string {
	control, standing := job.Newest().Spec.TaskControl, &job.Control
	name := "the controller at " + control.URL
	if control.Job != "" {
		name = "the controller in job " + control.Job
	}

	switch {
	case !control.Remote() && task.Operation.Approval.Reason == "":
		return ""
	case !control.Remote():
		return "its task_control command refuses: " + task.Operation.Approval.Reason
	case standing.Failed:
		return name + " does not answer: " + standing.Reason
	}
	return name + " has not approved it: " + cmp.Or(standing.Reason, "it gives no reason")
}
