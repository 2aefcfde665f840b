package structs

import (
	"math"
	"strconv"
)

// MachineType is what the cluster knows of the machines that report one type.
type MachineType struct {
	Name string `json:"name"`
	// RRU is the speed of one such machine.
	RRU RRU `json:"rru"`

	// PowerIdle and PowerPeak are its draw with no load, and with a full one.
	PowerIdle Watts `json:"power_idle,omitempty"`
	PowerPeak Watts `json:"power_peak,omitempty"`
	// PowerCurve is its draw at evenly spaced loads, from idle to full. It takes the place of PowerIdle and PowerPeak.
	PowerCurve []Watts `json:"power_curve,omitempty"`
}

// Validate returns the first thing that is wrong with the type, or nil.
func (t *MachineType) Validate() error {
	var p problems
	p.add("name", ValidateMachineType(t.Name))
	checkRange(&p, "rru", t.RRU, 1, maxMachineRRU)
	t.validatePower(&p)
	return p.first()
}

// RRU is relative resource units, in thousandths: a speed by which generations of machines
// compare. In JSON it is a number of units.
type RRU int64

const (
	// WholeRRU is one unit. It is the speed of a machine whose type states none.
	WholeRRU RRU = 1000
	// maxMachineRRU bounds the speed of one machine.
	maxMachineRRU = 100_000 * WholeRRU
)

// ParseRRU reads a number of units, such as "1.5", to the nearest thousandth.
func ParseRRU(text string) (RRU, error) {
	units, unit, err := splitQuantity(text, "a number of relative resource units, such as 1.5")
	switch {
	case err != nil:
		return 0, err
	case unit != "":
		return 0, invalid("%s has a unit, but rru is a plain number, such as 1.5", quote(text))
	case units > maxCores:
		return 0, invalid("%s is too many relative resource units", quote(text))
	case units > 0 && units < 0.001:
		return 0, invalid("%s is less than the smallest rru, 0.001", quote(text))
	}
	return RRU(math.Round(units * float64(WholeRRU))), nil
}

// String returns the number of units, such as "1.5".
func (r RRU) String() string { return strconv.FormatFloat(float64(r)/float64(WholeRRU), 'f', -1, 64) }

// MarshalJSON writes the number of units.
func (r RRU) MarshalJSON() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalJSON reads a number of units, bare or in a string.
func (r *RRU) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseRRU, data, r) }
