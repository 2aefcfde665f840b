package allocator

import (
	"cmp"

	"github.com/twine/twine/fsm/shard"
)

// Weight is how much an entitlement would lose with a machine.
type Weight struct {
	// Promised says that it has a task which a child's own quota covers.
	Promised bool
	// anchored says that it holds a volume.
	anchored bool
	highest  Rank
	tasks    int
}

// WeightOf returns the weight of one of an owner's machines. System and opportunistic tasks have none.
func WeightOf(owner *shard.Entitlement, machine *shard.Machine) Weight {
	weight := Weight{highest: -borrowedBelow, anchored: machine.Anchors()}
	for _, ref := range machine.Tasks {
		member := owner.Relative(ref.Entitlement)
		job := member.Job(ref.Job)
		if !job.HoldsMachines() {
			continue
		}

		borrowed := job.Task(ref.Index).Placement.Borrowed
		weight.Promised = weight.Promised || (member.Promised() && !borrowed)
		weight.highest, weight.tasks = max(weight.highest, RankOf(member, job, borrowed)), weight.tasks+1
	}
	return weight
}

// Compare puts the lighter machine first.
func (w Weight) Compare(other Weight) int {
	return cmp.Or(falseFirst(w.anchored, other.anchored), falseFirst(w.Promised, other.Promised),
		cmp.Compare(w.highest, other.highest), cmp.Compare(w.tasks, other.tasks))
}
