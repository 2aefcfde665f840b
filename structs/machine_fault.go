package structs

// maxFaults bounds those of one machine.
const maxFaults = 8

// Fault is one of an agent's checks of its own machine that fails.
type Fault struct {
	// Check is "disk", "clock" or "script".
	Check string `json:"check"`
	// Reason says what the check has found.
	Reason string `json:"reason"`
	// Drain says that the machine's tasks had better leave. Otherwise it is only unfit for new ones.
	Drain bool `json:"drain,omitempty"`
}

// ValidateFaults checks that a machine's faults are of a bounded size and safe to show.
func ValidateFaults(faults []Fault) error {
	var p problems
	if p.fits("faults", len(faults), maxFaults, "entries") {
		for _, fault := range faults {
			p.checkFact("faults.check", fault.Check)
			p.checkFact("faults.reason", fault.Reason)
		}
	}
	return p.first()
}
