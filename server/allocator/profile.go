package allocator

import (
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/allocator/fleet"
)

// Vacant returns a machine as an entitlement with the profile, which may be nil, would get it.
func Vacant(machine *broker.Machine, profile *root.Profile) fleet.Machine {
	room := &fit.Room{}
	room.Offer(machine.Facts)
	room.Reshape(profile.Shape())
	room.Withhold(machine.Share)
	return fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: machine.Facts, Room: room}
}

// offered returns a machine, which may be nil, as the pool offers it to the entitlements with a profile, if it does.
func offered(record *broker.Machine, profile *root.Profile) (fleet.Machine, bool) {
	if record == nil || !record.Available() || profile.Refuses(record) != "" {
		return fleet.Machine{}, false
	}

	machine := Vacant(record, profile)
	machine.Chill = Chill(record, profile.Shape())
	return machine, true
}

// Chill ranks the free machines that could be given a shape: by how soon they would be ready, and then by what others would lose.
func Chill(machine *broker.Machine, shape fit.Shape) int {
	switch host := machine.Host(); {
	case host.Has(shape) && !host.Underway():
		return 0
	case host.Has(shape):
		return 1
	case host.Has(fit.Shape{}):
		return 2
	case host.WarmFor == "":
		return 3
	}
	return 4
}

func profileBar(profile *root.Profile, refusal string) *fleet.Bar {
	return &fleet.Bar{
		Test: "profile", Reason: "cannot|cannot take profile " + profile.Name + " (" + refusal + ")",
		Remedy: "see `twine profile status " + profile.Name + "`",
	}
}
