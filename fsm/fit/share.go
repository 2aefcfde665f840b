package fit

import (
	"slices"

	"github.com/twine/twine/structs"
)

// The range that the dynamic ports of fleet tasks come from. It lies between that of other tasks and
// Linux's ephemeral ports, so the two schedulers of a machine need not know each other's numbers.
const (
	FirstFleetPort = LastDynamicPort + 1
	LastFleetPort  = 32767
)

// Share is what fleet jobs take of a machine, and its owner is therefore not offered. It is a stored format.
type Share struct {
	Resources structs.Resources `codec:"resources"`
	// Ports are the static ones, in rising order.
	Ports []int `codec:"ports,omitempty"`
	// Unsettled says that the machine is new and its share has not been worked out, so it offers nothing yet.
	Unsettled bool `codec:"unsettled,omitempty"`
}

// Equal reports whether two shares take the same. Nil takes nothing.
func (s *Share) Equal(other *Share) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.Resources == other.Resources && s.Unsettled == other.Unsettled && slices.Equal(s.Ports, other.Ports)
}

// Withhold takes a share, which may be nil, off what Offer has just set. The share is never written to.
func (r *Room) Withhold(share *Share) {
	r.withheld = share
	switch {
	case share == nil:
	case share.Unsettled:
		r.Capacity.CPU, r.Capacity.Memory = 0, 0
	default:
		r.Capacity = r.Capacity.Sub(share.Resources)
		r.Capacity.CPU, r.Capacity.Memory = max(0, r.Capacity.CPU), max(0, r.Capacity.Memory)
	}
}

// Contested returns a withheld port that a task holds all the same, because it was there first, or 0.
func (r *Room) Contested() int {
	if r.withheld != nil {
		for _, port := range r.withheld.Ports {
			if slices.Contains(r.ports, port) {
				return port
			}
		}
	}
	return 0
}

func (r *Room) dynamicPorts() (first, last int) {
	if r.ForFleet {
		return FirstFleetPort, LastFleetPort
	}
	return FirstDynamicPort, LastDynamicPort
}
