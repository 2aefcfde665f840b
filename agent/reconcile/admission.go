package reconcile

import (
	"fmt"
	"slices"

	"github.com/twine/twine/structs"
)

// Holding is what a run has of the machine until it has ended. The supervisor
// stores it with the run, which may outlast its place in the set.
type Holding struct {
	Ports    []int             `json:"ports,omitempty"`
	GPUs     []int             `json:"gpus,omitempty"`
	Reserved structs.Resources `json:"reserved"`
	// Exclusive says that it has whole cores for its CPU.
	Exclusive bool `json:"exclusive,omitempty"`
	// Reclaimed is the request of an opportunistic run, which reserves nothing, so that no other waits for it.
	Reclaimed structs.Slack `json:"reclaimed,omitzero"`
	// Images are the digests of those whose layers it has mounted.
	Images []string `json:"images,omitempty"`
	// Fleet and Grant are those of its Launch.
	Fleet bool  `json:"fleet,omitempty"`
	Grant Grant `json:"grant,omitzero"`
}

// Opportunistic reports whether the run is so.
func (h Holding) Opportunistic() bool { return h.Reclaimed != structs.Slack{} }

// room says whether a new run must wait. The servers see to it that the set
// fits the machine, so only runs that are on their way out can be in the way.
type room struct {
	leaving []*run
	// free is the capacity less what is held by all runs, leaving or not.
	free structs.Resources
	// gpuHeld is what all runs hold of each device, by its number.
	gpuHeld map[int]structs.GPU
	// cores are the exclusive ones that no run holds.
	cores structs.ExclusiveCores
}

func (r *Reconciler) room() *room {
	room := &room{free: r.Capacity(), gpuHeld: map[int]structs.GPU{}, cores: r.config.ExclusiveCores}

	for _, known := range r.runs {
		if known.stray() || known.live() && known.owner != nil && known.owner.assignment.Stop {
			room.leaving = append(room.leaving, known)
		}
		if known.live() {
			room.book(known.Holding)
		}
	}
	for _, p := range r.placements {
		if p.starting && p.current == nil {
			room.book(p.launch().Holding())
		}
	}
	return room
}

// take books what a new run needs, or says why it must wait.
func (room *room) take(launch Launch) string {
	need := launch.Holding()
	for _, leaving := range room.leaving {
		if leaving.fences(launch) {
			return fmt.Sprintf("waits for %s to stop, which is left from before the machine changed hands", leaving.Key.Task)
		}
		if leaving.Key.Task == launch.Key.Task {
			return "waits for the task's previous run to stop"
		}
		for _, port := range need.Ports {
			if slices.Contains(leaving.Holding.Ports, port) {
				return fmt.Sprintf("waits for %s to stop and free port %d", leaving.Key.Task, port)
			}
		}
		for _, number := range need.GPUs {
			full := room.gpuHeld[number]+need.Reserved.GPU.PerDevice() > structs.WholeGPU
			if full && slices.Contains(leaving.Holding.GPUs, number) {
				return fmt.Sprintf("waits for %s to stop and free GPU %d", leaving.Key.Task, number)
			}
		}
	}

	if need.Exclusive && room.cores.For(need.Reserved.CPU) > room.cores.Count && len(room.leaving) > 0 {
		return "waits for other tasks to stop and free their exclusive cores"
	}
	if short := room.takenBy(need).Exceeds(room.free); short != "" && len(room.leaving) > 0 {
		return fmt.Sprintf("waits for other tasks to stop and free their %s", short)
	}
	room.book(need)
	return ""
}

// fences reports whether a run is left from an earlier grant than the launch's. A shard may give up a
// machine that it cannot reach, so only the agent can see to it that two owners' tasks never overlap.
func (r *run) fences(launch Launch) bool {
	return !launch.Fleet && !r.Holding.Fleet && r.owner == nil && r.Holding.Grant != launch.Grant
}

// takenBy returns what other runs cannot have while one is there.
func (room *room) takenBy(held Holding) structs.Resources {
	if held.Exclusive {
		held.Reserved.CPU = room.cores.RoundUp(held.Reserved.CPU)
	}
	return held.Reserved
}

func (room *room) book(held Holding) {
	room.free = room.free.Sub(room.takenBy(held))
	if held.Exclusive {
		room.cores.Count -= room.cores.For(held.Reserved.CPU)
	}
	for _, number := range held.GPUs {
		room.gpuHeld[number] += held.Reserved.GPU.PerDevice()
	}
}
