package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// One part in headroomParts of the capacity is kept free for the owners to grow into, and what they gain in lookahead more looks.
	headroomParts = 32
	lookahead     = 2
	// machineFloor is kept available on the machine as a whole, whoever has taken the rest.
	machineFloor = 128 * structs.MiB
	// fillRate is what a second's allocations are taken to come to at most. What fills faster meets the kernel, which picks the same runs.
	fillRate = 4 * structs.GiB
)

// guardMemory evicts until the owners have room to grow, and returns how long that room is sure to last.
func guardMemory(look Look, owners, guests []*watched) time.Duration {
	spare := spareMemory(look, owners, guests)
	why := fmt.Sprintf("the machine's other tasks need its memory (%s too little was left)", (-spare/structs.MiB+1)*structs.MiB)

	// One that is frozen is doing no work, and the guard may have to evict it soon anyway.
	frozen := slices.DeleteFunc(slices.Clone(guests), func(guest *watched) bool { return guest.frozenAt.IsZero() })
	for _, guest := range slices.Concat(frozen, guests) {
		if spare < 0 && guest.evicted == "" && guest.Memory > 0 {
			guest.evict(why)
			spare += guest.Memory
		}
	}

	if slices.ContainsFunc(guests, func(guest *watched) bool { return guest.evicted != "" }) {
		return FastestLook
	}
	return min(max(time.Duration(spare/(fillRate/1000))*time.Millisecond, FastestLook), SlowestLook)
}

// spareMemory returns what is free beyond the owners' headroom, once the runs that have been evicted are gone.
func spareMemory(look Look, owners, guests []*watched) structs.Bytes {
	free, freeing := look.Capacity.Memory, structs.Bytes(0)
	var unused, grown structs.Bytes
	for _, owner := range owners {
		free, unused, grown = free-owner.Memory, unused+max(0, owner.Request.Memory-owner.Memory), grown+owner.grown
	}
	for _, guest := range guests {
		if guest.evicted == "" {
			free -= guest.Memory
		}
		freeing += guest.freeing
	}

	if look.Available != nil {
		free = min(free, *look.Available+freeing-machineFloor)
	}
	return free - min(unused, look.Capacity.Memory/headroomParts+lookahead*grown)
}
