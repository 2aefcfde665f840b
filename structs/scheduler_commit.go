package structs

import (
	"cmp"
	"fmt"
)

// The limits on what a scheduler commits.
const (
	// MaxChoices bounds the placements of one commit, and the waiting tasks of a job that are handed out at once.
	MaxChoices = maxGangSize
	// MaxVictims bounds the tasks that one placement preempts, and MaxCommitVictims those of a whole commit.
	MaxVictims       = 64
	MaxCommitVictims = 4096
)

// CommitPlacementsRequest is an application scheduler's decisions. Each is checked against the state as it is by then.
type CommitPlacementsRequest struct {
	// Fence is that of the Registration.
	Fence      uint64   `json:"fence"`
	Placements []Choice `json:"placements"`
	// AllOrNone has one conflict refuse them all. Otherwise those that hold are kept, and a gang's all or none.
	AllOrNone bool `json:"all_or_none,omitempty"`
}

// Choice puts a waiting task of the scheduler's entitlement on the named machine.
type Choice struct {
	Job     string `json:"job"`
	Index   int    `json:"index"`
	Machine string `json:"machine"`
	// Preempt has less important tasks make way first, through the gate. The room is reserved meanwhile.
	Preempt []Victim `json:"preempt,omitempty"`
}

// Victim is a task that is to make way, if it still has the Placement.
type Victim struct {
	TaskID
	// Placement is the one that the scheduler's copy of the task has.
	Placement uint64 `json:"placement"`
}

// Validate checks the form of the request.
func (r *CommitPlacementsRequest) Validate() error {
	var p problems
	if len(r.Placements) == 0 {
		p.invalid("placements", "is empty")
	}
	if !p.fits("placements", len(r.Placements), MaxChoices, "entries") {
		return p.first()
	}

	chosen, victims := map[TaskID]bool{}, 0
	for i, choice := range r.Placements {
		task := TaskID{Job: choice.Job, Index: choice.Index}
		if err := choice.validate(); err != nil {
			p.add(fmt.Sprintf("placements[%d]", i), fmt.Errorf("placements[%d]: %w", i, err))
		} else if chosen[task] {
			p.invalid(fmt.Sprintf("placements[%d]", i), "is the second for task %d of job %s", choice.Index, choice.Job)
		}
		chosen[task], victims = true, victims+len(choice.Preempt)
	}
	p.fits("placements", victims, MaxCommitVictims, "victims")
	return p.first()
}

func (c *Choice) validate() error {
	var p problems
	p.add("", cmp.Or(ValidateName("job", c.Job), ValidateMemberName("machine", c.Machine)))
	checkRange(&p, "index", c.Index, 0, MaxCount-1)

	if p.fits("preempt", len(c.Preempt), MaxVictims, "tasks") {
		for _, victim := range c.Preempt {
			p.add("", cmp.Or(ValidateName("entitlement", victim.Entitlement), ValidateName("job", victim.Job)))
			checkRange(&p, "a victim's index", victim.Index, 0, MaxCount-1)
		}
	}
	return p.first()
}

// CommitPlacementsResponse says how a commit fared.
type CommitPlacementsResponse struct {
	// Placed counts the tasks that have their machines, and Reserved those that get them once their victims have exited.
	Placed   int `json:"placed"`
	Reserved int `json:"reserved"`
	// Conflicts has every other placement, in the order of the request.
	Conflicts []Conflict `json:"conflicts"`
	// Commits is the scheduler's count with this one. A copy of the state that has reached it shows the commit.
	Commits uint64 `json:"commits"`
}

// Conflict is a placement that was refused.
type Conflict struct {
	Job     string        `json:"job"`
	Index   int           `json:"index"`
	Machine string        `json:"machine"`
	Cause   ConflictCause `json:"cause"`
	// Message is for people, and may change.
	Message string `json:"message"`
}

// ConflictCause is the stable kind of a Conflict.
type ConflictCause string

// The reasons of a conflict.
const (
	// ConflictTask means that the task does not wait for this scheduler, or that its job has changed.
	ConflictTask ConflictCause = "task"
	// ConflictMachine means that the machine is unknown, another's, down or out of service.
	ConflictMachine ConflictCause = "machine"
	// ConflictRoom means that the machine lacks CPU or memory.
	ConflictRoom ConflictCause = "room"
	// ConflictFit means that it fails another part of the fit check: a port, GPUs, a custom resource, runc.
	ConflictFit     ConflictCause = "fit"
	ConflictRequire ConflictCause = "require"
	ConflictQuota   ConflictCause = "quota"
	ConflictPower   ConflictCause = "power"
	// ConflictReserved means that the room is being cleared for another task.
	ConflictReserved ConflictCause = "reserved"
	// ConflictPriority means that a victim is not less important than the task.
	ConflictPriority ConflictCause = "priority"
	// ConflictVictim means that a victim cannot be preempted, or that too many placements wait for theirs.
	ConflictVictim ConflictCause = "victim"
	// ConflictForbidden means that the token may not change the job.
	ConflictForbidden ConflictCause = "forbidden"
	// ConflictTogether means that nothing is wrong with the placement, but with another of its gang or its all-or-none commit.
	ConflictTogether ConflictCause = "together"
)
