package fleet

import (
	"math"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Request asks for machines for like tasks of one job.
type Request struct {
	Spec      *structs.TaskSpec
	Placement structs.Placement
	Policy    Policy
	// Tasks are placed in this order.
	Tasks []Task

	// Placed has the id of the machine of each task that the job has already.
	Placed []string
	// Others has the same for each job that Near and Apart name.
	Others map[string][]string

	// Clash, if set, says how badly a task would get on with those of other jobs on a machine. Zero is not at all.
	Clash func(machine string) int

	// Limits and Pool may be nil.
	Limits Limits
	Pool   *Pool
}

// Task is one task of a Request. The zero value will do.
type Task struct {
	// Seed says where the search starts, in a fleet too large to compare all machines, and among ports.
	Seed uint64
	// Avoid is the id of a machine to take only if no other will do.
	Avoid string
	// Leaves is the id of the machine in Placed that this task gives up.
	Leaves string
}

// Choice is where a task goes.
type Choice struct {
	// Task is its place in the request.
	Task    int
	Machine string
	Ports   []int
	// GPUs are the numbers of its devices, in rising order.
	GPUs []int
}

// Place chooses a machine for each task that fits on one, and takes its room there.
func (x *Index) Place(request *Request) []Choice {
	s := x.newSearch(request)
	choices := make([]Choice, 0, len(request.Tasks))

	for i, task := range request.Tasks {
		best := s.choose(task)
		if best.entry == nil {
			// Only a limit can turn out differently for a later task, which leaves another domain.
			if !s.metLimit && (s.taker == nil || s.taker.search == nil || !s.taker.search.metLimit) {
				break
			}
			continue
		}

		choice := s.settle(best, task)
		choice.Task = i
		choices = append(choices, choice)
	}

	if !request.Spec.Opportunistic {
		x.mix.count(s.shape, len(choices))
	}
	return choices
}

// PlaceOn takes room for a system task on one given machine, if it fits there. No rule is checked.
func (x *Index) PlaceOn(id string, spec *structs.TaskSpec, seed uint64) (Choice, bool) {
	e := x.entries[id]
	if e == nil || e.room.ForSystem().Check(spec, nil, nil) != fit.Fits {
		return Choice{}, false
	}
	return x.take(e, spec, seed, anyDevice), true
}

// settle gives a task the machine that has been chosen.
func (s *search) settle(best candidate, task Task) Choice {
	s.count(best.entry, 1, 1)
	if s.bounds != nil {
		s.bounds.Use(best.entry.machine())
	}
	return s.index.take(best.entry, s.spec, task.Seed, best.device)
}

func (x *Index) take(e *entry, spec *structs.TaskSpec, seed uint64, device int) Choice {
	choice := Choice{Machine: e.id, Ports: e.room.PickPorts(spec, scramble(seed))}
	if device == anyDevice {
		choice.GPUs = e.room.PickGPUs(spec)
	} else {
		choice.GPUs = []int{device}
	}

	x.setRoom(e, e.room.Taking(spec, choice.Ports, choice.GPUs))
	return choice
}

func (x *Index) beginSearch(request *Request, home *Index) *search {
	spec := request.Spec
	s := &search{index: x, spec: spec, policy: request.Policy, layout: x.layoutFor(request, home), shape: x.mix.shapeOf(reservedBy(spec))}
	s.plain = spec.Resources.GPU == 0 && spec.Resources.Reserved().Custom == "" && spec.User == "" && spec.Image == "" &&
		!spec.Resources.Exclusive && !spec.Opportunistic && len(spec.Volumes) == 0 &&
		!slices.ContainsFunc(spec.Ports, func(port structs.Port) bool { return port.Static != 0 })
	s.look, s.least = max(leastLook, s.policy.look(x)/max(1, len(request.Tasks))), leastLook
	s.readSpread(request.Placement.Spread)

	x.mix.refreshIfDue()
	s.restart()
	s.request = s.number
	return s
}

func (x *Index) newSearch(request *Request) *search {
	s := x.beginSearch(request, x)
	s.bounds, s.clash = request.Limits, request.Clash
	if request.Pool != nil && request.Pool.Index.Len() > 0 {
		s.taker = &taker{Pool: request.Pool, request: request}
	}

	for _, id := range request.Placed {
		if e := x.entries[id]; e != nil && e.room.Down {
			s.count(e, 0, 1)
		} else if e != nil {
			s.count(e, 1, 1)
		}
	}
	return s
}

func (s *search) readSpread(spreads []structs.Spread) {
	for level := range s.limits {
		s.limits[level] = math.MaxInt32
	}

	labels := 0
	for _, spread := range spreads {
		level := len(s.layout.labels) + spread.By.Depth()
		if spread.By.Depth() < 0 {
			level = labels
			labels++
		}

		s.spreadLevels = max(s.spreadLevels, level+1)
		if spread.MaxPer > 0 {
			s.limits[level], s.limited = int32(spread.MaxPer), true
		}
	}
	if s.policy.kind != packing {
		s.spreadLevels = len(s.layout.even)
	}
}

// count adds to the job's tasks on a machine, and in each of its domains.
func (s *search) count(e *entry, live, held int32) {
	e.add(s.request, live, held)
	for _, d := range e.domains {
		d.add(s.request, live, held)
	}
	for _, label := range s.layout.labels {
		label.domain(e).add(s.request, live, held)
	}
}

func (s *search) choose(task Task) candidate {
	// The place that a task leaves is free for it alone: the shard may keep
	// another task's placement and refuse this one's.
	if task.Leaves != "" && s.limited {
		if left := s.index.entries[task.Leaves]; left != nil {
			s.count(left, 0, -1)
			s.restartAll()
			defer s.count(left, 0, +1)
		}
	}

	best := s.findAvoiding(task)
	switch {
	case s.taker == nil:
		return best
	case best.entry == nil || best.entry.id != task.Avoid:
		return s.improve(best, task)
	}

	if taken := s.improve(candidate{}, task); taken.entry != nil {
		return taken
	}
	return best
}

func (s *search) findAvoiding(task Task) candidate {
	if task.Avoid != "" {
		if avoided := s.index.entries[task.Avoid]; avoided != nil {
			avoided.closed = s.number
			best := s.findQuiet(task.Seed)
			if s.restart(); best.entry != nil {
				return best
			}
		}
	}
	return s.findQuiet(task.Seed)
}
