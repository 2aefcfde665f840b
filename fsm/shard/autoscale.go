package shard

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxScaleDecisions is how many of a job's decisions are kept.
const maxScaleDecisions = 20

// takeoverLasts is how long a task may wait at the gate to take the place of one that was scaled away.
const takeoverLasts = 10 * time.Minute

// Autoscaled reports whether the autoscaler has a say in the job now.
func (j *Job) Autoscaled() bool {
	return j.Newest().Spec.Autoscale != nil && j.atWork()
}

func (j *Job) atWork() bool { return !j.Stopped && !j.Suspended && j.Move == nil }

// AutoscaleJob is a decision of the autoscaler. Like a user's scaling, it stops no task by itself.
type AutoscaleJob struct {
	Job structs.JobID `codec:"job"`
	// ID and Revision void it if the job has been changed since, by a user or by this same command.
	ID       uint64 `codec:"id"`
	Revision int    `codec:"revision"`

	// Count is the job's new size, for the Reason. It may be the old one.
	Count  int    `codec:"count"`
	Reason string `codec:"reason,omitempty"`
	// Holding says why the count does not follow the load from now on, or is empty.
	Holding string `codec:"holding,omitempty"`
	// Takeovers are tasks that stay, and are to go to the machines of those that do not.
	Takeovers []Takeover `codec:"takeovers,omitempty"`
}

// Takeover wishes a task to the machine with the id.
type Takeover struct {
	Target

	To string `codec:"to"`
}

// Kind implements fsm.Command.
func (*AutoscaleJob) Kind() string { return "job.autoscale" }

// Apply implements fsm.Command. It answers whether the count has changed.
func (c *AutoscaleJob) Apply(step *fsm.Step, s *State) (any, error) {
	member, job := s.Job(c.Job)
	if job == nil || job.ID != c.ID || job.Rollout.Revision != c.Revision || !job.Autoscaled() {
		return false, nil
	}
	scales := c.Count != job.Count
	if scales {
		if err := member.CheckScale(job, c.Count); err != nil {
			return false, err
		}
	}

	tx := begin(step, s).of(member.Name)
	job = tx.editJob(job.Name)
	if tx.noteHolding(job, c.Holding); !scales {
		return false, nil
	}

	decisions := job.Autoscaling.Decisions[max(0, len(job.Autoscaling.Decisions)+1-maxScaleDecisions):]
	decision := structs.ScaleDecision{Time: step.Now, From: job.Count, To: c.Count, Reason: c.Reason}
	job.Autoscaling.Decisions = append(slices.Clip(decisions), decision)
	tx.jobEvent("job.autoscaled", job, fmt.Sprintf("was scaled from %d to %d: %s", job.Count, c.Count, c.Reason))

	tx.wishTakeovers(job, c.Takeovers)
	if job.Rollout.State != structs.RolloutComplete {
		// A rollout keeps its deadlines, its failures and its halt, or a load that moves would keep a bad version from ever being reverted.
		tx.resize(job, c.Count)
		job.Rollout.Revision++
	} else {
		tx.scale(job, c.Count)
	}
	return true, nil
}

// AutoscaledAt returns when the autoscaler last changed the count, or the zero time.
func (j *Job) AutoscaledAt() time.Time {
	if decisions := j.Autoscaling.Decisions; len(decisions) > 0 {
		return decisions[len(decisions)-1].Time
	}
	return time.Time{}
}

func (tx *txn) noteHolding(job *Job, holding string) {
	status := &job.Autoscaling
	switch {
	case holding == "":
		status.HoldingSince = time.Time{}
	case status.Holding == "":
		status.HoldingSince = tx.step.Now
		tx.jobEvent("job.holding", job, "does not follow its load: "+holding)
	}
	status.Holding = holding
}

func (tx *txn) wishTakeovers(job *Job, takeovers []Takeover) {
	for _, takeover := range takeovers {
		if task, placed := job.placed(takeover.Target); placed && tx.Movable(job, takeover.Index) {
			task.Placement.Relocation = &Relocation{Cause: structs.CauseRebalance, To: takeover.To, Until: tx.step.Now.Add(takeoverLasts)}
			job.setTask(takeover.Index, &task)
		}
	}
}

// checkBounds says why the job's autoscale block does not allow the count.
func (e *Entitlement) checkBounds(job *Job, count int) error {
	if autoscale := job.Newest().Spec.Autoscale; autoscale.Bound(count) != count {
		return structs.Errorf(structs.CodeConflict, "job %s/%s is autoscaled from %d to %d tasks: change min or max in its file, and run that",
			e.Name, job.Name, *autoscale.Min, autoscale.Max)
	}
	return nil
}

// countAfter returns the size that the job has once the spec, whose file has the count, is submitted.
func (j *Job) countAfter(spec *structs.Job, count int) int {
	if spec.Autoscale != nil || count == j.SubmittedCount {
		return spec.Autoscale.Bound(j.Count)
	}
	return count
}

// FileCount returns the count with which the newest version could be submitted again. A revert may have brought back other bounds.
func (j *Job) FileCount() *int { return new(j.Newest().Spec.Autoscale.Bound(j.SubmittedCount)) }

// AutoscaleStatus leaves out a hold that the autoscaler has not looked at since it began to rest.
func (j *Job) AutoscaleStatus() structs.AutoscaleStatus {
	if !j.Autoscaled() {
		return structs.AutoscaleStatus{Decisions: j.Autoscaling.Decisions}
	}
	return j.Autoscaling
}
