package structs

import (
	"slices"
	"time"
)

// UnavailabilitySource says who took a machine out of service.
type UnavailabilitySource string

// The sources of an Unavailability.
const (
	// SourceOperator is a cordon or a drain.
	SourceOperator UnavailabilitySource = "operator"
	// SourceRemoval lasts from the request to remove a machine until its owner has released it.
	SourceRemoval UnavailabilitySource = "removal"
	// SourceMaintenance lasts from the lead of a window to its end.
	SourceMaintenance UnavailabilitySource = "maintenance"
	// SourceHealth lasts while the machine's agent reports a Fault.
	SourceHealth UnavailabilitySource = "health"
	// SourceProfile lasts while a machine is emptied for another host profile, or because it failed to take one.
	SourceProfile UnavailabilitySource = "profile"
)

// Unavailability is one reason why a machine takes no new tasks.
type Unavailability struct {
	Source UnavailabilitySource `json:"source"`
	// Reason is for people.
	Reason string `json:"reason,omitempty"`
	// Since is when it began.
	Since time.Time `json:"since"`
	// Drain says that its tasks are to leave, and Deadline, if set, is when those that are left are stopped regardless.
	Drain    bool      `json:"drain,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Fleet says that the drain ends with the tasks of fleet jobs, which otherwise stay.
	Fleet bool `json:"fleet,omitempty"`
	// Returns says that the machine goes back to its owner once it is empty, so that tasks may wait for it.
	Returns bool `json:"returns,omitempty"`
}

// Unavailabilities are those of one machine, at most one from each source. The strictest governs.
type Unavailabilities []Unavailability

// Any reports whether the machine is out of service.
func (u Unavailabilities) Any() bool { return len(u) > 0 }

// Drain reports whether the machine's tasks are to leave.
func (u Unavailabilities) Drain() bool {
	return slices.ContainsFunc(u, func(each Unavailability) bool { return each.Drain })
}

// DrainFleet reports whether those of fleet jobs are to leave too.
func (u Unavailabilities) DrainFleet() bool {
	return slices.ContainsFunc(u, func(each Unavailability) bool { return each.Fleet })
}

// Deadline returns the earliest deadline, or the zero time if there is none.
func (u Unavailabilities) Deadline() (first time.Time) {
	for _, each := range u {
		if !each.Deadline.IsZero() && (first.IsZero() || each.Deadline.Before(first)) {
			first = each.Deadline
		}
	}
	return first
}

// Reason returns the first reason that is given, or "".
func (u Unavailabilities) Reason() string {
	for _, each := range u {
		if each.Reason != "" {
			return each.Reason
		}
	}
	return ""
}

// From returns the source's own, if it has one.
func (u Unavailabilities) From(source UnavailabilitySource) (Unavailability, bool) {
	for _, each := range u {
		if each.Source == source {
			return each, true
		}
	}
	return Unavailability{}, false
}

// Removal reports whether the machine is being removed.
func (u Unavailabilities) Removal() bool {
	_, found := u.From(SourceRemoval)
	return found
}

// With returns a new list, in which one takes the place of any from its source.
func (u Unavailabilities) With(one Unavailability) Unavailabilities {
	return append(u.Without(one.Source), one)
}

// Without returns a new list that has none from the source.
func (u Unavailabilities) Without(source UnavailabilitySource) (rest Unavailabilities) {
	for _, each := range u {
		if each.Source != source {
			rest = append(rest, each)
		}
	}
	return rest
}
