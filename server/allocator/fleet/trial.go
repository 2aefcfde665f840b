package fleet

import "github.com/twine/twine/structs"

// maxTrialFailures ends a trial, because each task that fits nowhere may cost a look at every machine.
const maxTrialFailures = 64

// Holding is what a task holds on the machine that it leaves.
type Holding struct {
	Spec        *structs.TaskSpec
	Ports, GPUs []int
	// Count, if set, gives the task's part of the limits back when called with -1, and takes it again with +1.
	Count func(sign int)
}

// Try says which of the request's tasks would find a machine, one after another, and leaves
// the Index as it was. Holdings has an entry for each task. One with a Spec is given back
// just before its task is tried, and is kept if that fits nowhere.
func (x *Index) Try(request *Request, holdings []Holding) []bool {
	s, fits := x.newSearch(request), make([]bool, len(request.Tasks))
	s.look, s.clash = leastLook, nil

	defer x.Rewind(x.Mark())

	failures, exhausted := 0, false
	for i, task := range request.Tasks {
		mark, held, left := len(x.journal), holdings[i], x.entries[task.Leaves]
		if held.Spec != nil && left != nil {
			x.setRoom(left, left.room.Without(held.Spec, held.Ports, held.GPUs))
			held.count(-1)
			s.restartAll()
		} else if exhausted {
			continue
		}

		best := s.choose(task)
		if fits[i], exhausted = best.entry != nil, best.entry == nil; fits[i] {
			s.settle(best, task)
			continue
		}

		x.undo(mark)
		held.count(+1)
		if failures++; failures == maxTrialFailures {
			break
		}
	}
	return fits
}

func (h Holding) count(sign int) {
	if h.Count != nil {
		h.Count(sign)
	}
}
