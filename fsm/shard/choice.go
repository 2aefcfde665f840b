package shard

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// CommitChoices is an application scheduler's commit. It answers with a structs.CommitResult.
type CommitChoices struct {
	Scheduler structs.SchedulerID `codec:"scheduler"`
	Fence     uint64              `codec:"fence"`
	AllOrNone bool                `codec:"all_or_none,omitempty"`
	Choices   []Proposal          `codec:"choices"`
	// Request is a digest of what the scheduler sent. It stays the same when that is repeated, and the choices may not.
	Request []byte `codec:"request"`
}

// Proposal is one placement, with what a server has looked up for it.
type Proposal struct {
	Chosen structs.Choice `codec:"chosen"`

	Basis   Basis  `codec:"basis"`
	After   uint64 `codec:"after,omitempty"`
	Version int    `codec:"version"`
	// Machine is the id of the one that was chosen by name.
	Machine string `codec:"machine"`
	// Objection is set if it has failed a check that needs more than the shard's state.
	Objection *Objection `codec:"objection,omitempty"`
}

// Objection is why a choice is refused.
type Objection struct {
	Cause   structs.ConflictCause `codec:"cause"`
	Message string                `codec:"message"`
}

// Object returns an Objection.
func Object(cause structs.ConflictCause, format string, args ...any) *Objection {
	return &Objection{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// Kind implements fsm.Command.
func (*CommitChoices) Kind() string { return "scheduler.commit" }

// Apply implements fsm.Command.
func (c *CommitChoices) Apply(step *fsm.Step, s *State) (any, error) {
	return writeAs(step, s, c.Scheduler.Entitlement, c.Request, func(tx *txn) (any, error) {
		if err := tx.CheckFence(c.Scheduler.Name, c.Fence); err != nil {
			return nil, err
		}
		tx.Owner.Reservations = slices.DeleteFunc(slices.Clone(tx.Owner.Reservations), func(r Reservation) bool { return !tx.Stands(&r) })

		// All are judged before any is applied, since one conflict may refuse those before it.
		verdicts := newTrial(tx, c.Scheduler.Name).judgeAll(c.Choices)
		if c.AllOrNone && slices.ContainsFunc(verdicts, verdict.refused) {
			for i := range verdicts {
				verdicts[i].refuseWith("another placement of the commit has a conflict")
			}
		}

		result := structs.CommitPlacementsResponse{Conflicts: []structs.Conflict{}}
		for i := range c.Choices {
			tx.enact(&c.Choices[i], verdicts[i], &result)
		}

		record := tx.Scheduler(c.Scheduler.Name)
		record.Commits++
		record.Placed += uint64(result.Placed)
		record.Reserved += uint64(result.Reserved)
		record.Conflicts += uint64(len(result.Conflicts))
		tx.putScheduler(record)

		result.Commits = record.Commits
		return result, nil
	})
}

func (tx *txn) enact(choice *Proposal, v verdict, result *structs.CommitPlacementsResponse) {
	switch chosen := &choice.Chosen; {
	case v.refused():
		result.Conflicts = append(result.Conflicts, structs.Conflict{
			Job: chosen.Job, Index: chosen.Index, Machine: chosen.Machine, Cause: v.objection.Cause, Message: v.objection.Message,
		})
	case len(v.victims) > 0:
		tx.Owner.Reservations = append(tx.Owner.Reservations, Reservation{
			Task:  structs.TaskID{Entitlement: tx.Name, Job: chosen.Job, Index: chosen.Index},
			Basis: choice.Basis, After: choice.After, Version: choice.Version,
			Machine: choice.Machine, Borrowed: v.placing.Borrowed, Victims: v.victims,
		})
		tx.taskEvent("task.reserved", tx.editJob(chosen.Job), chosen.Index, choice.Machine,
			fmt.Sprintf("has its room reserved, and waits for %d of the tasks that it preempts", len(v.victims)))
		result.Reserved++
	default:
		tx.place(tx.editJob(chosen.Job), v.placing)
		result.Placed++
	}
}
