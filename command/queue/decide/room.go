// Package decide makes a dispatcher's decisions: which item is next and where, which give back a guaranteed share, how long
// items will wait and last, and how many workers that takes. It has no clock, I/O or goroutine, so a simulation drives it as it is.
package decide

import "github.com/twine/twine/structs"

// whole is a share of 100%.
const whole = 1_000_000

// Room is what a worker offers, or an item takes.
type Room struct {
	CPU    structs.CPU
	Memory structs.Bytes
	Slots  int
}

// Need returns the room that one item takes.
func Need(cpu structs.CPU, memory structs.Bytes) Room { return Room{cpu, memory, 1} }

// Offer returns the room of a worker.
func Offer(cpu structs.CPU, memory structs.Bytes) Room {
	return Room{cpu, memory, structs.MaxWorkerItems}
}

func (r Room) plus(other Room) Room {
	return Room{r.CPU + other.CPU, r.Memory + other.Memory, r.Slots + other.Slots}
}

func (r Room) minus(other Room) Room { return r.plus(other.times(-1)) }

func (r Room) times(n int) Room {
	return Room{r.CPU * structs.CPU(n), r.Memory * structs.Bytes(n), r.Slots * n}
}

// Holds reports whether the need fits.
func (r Room) Holds(need Room) bool {
	return need.CPU <= r.CPU && need.Memory <= r.Memory && need.Slots <= r.Slots
}

// shareOf returns the dominant share of total that r is. Memory counts in MiB, so that the product cannot overflow.
func (r Room) shareOf(total Room) int64 {
	return max(part(int64(r.CPU), int64(total.CPU)), part(int64(r.Memory/structs.MiB), int64(total.Memory/structs.MiB)))
}

// partOf returns how much of the need r has, in its scarcest resource.
func (r Room) partOf(need Room) int64 {
	return min(part(int64(r.CPU), int64(need.CPU)), part(int64(r.Memory/structs.MiB), int64(need.Memory/structs.MiB)))
}

func part(some, all int64) int64 { return some * whole / max(1, all) }

// paddedIn adds to a need what is left over in a worker that is filled with its like. Workers' room can then be summed.
func (r Room) paddedIn(worker Room) Room {
	r.CPU = worker.CPU / max(1, worker.CPU/max(1, r.CPU))
	r.Memory = worker.Memory / max(1, worker.Memory/max(1, r.Memory))
	return r
}
