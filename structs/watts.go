package structs

import (
	"math"
	"strconv"
)

// Watts is power in thousandths of a watt. In JSON it is a number of watts.
type Watts int64

// The units of power.
const (
	Watt     Watts = 1000
	Kilowatt       = 1000 * Watt
	Megawatt       = 1000 * Kilowatt
)

// MaxMachineWatts bounds what one machine or task may be said to draw, and MaxWatts any other amount.
const (
	MaxMachineWatts = 100 * Kilowatt
	MaxWatts        = 100_000 * Megawatt
)

// ParseWatts reads an amount such as "40W", "12kW" or "2.5MW". A bare number is watts.
func ParseWatts(text string) (Watts, error) {
	number, unit, err := splitQuantity(text, `an amount of power, such as "40W" or "12kW"`)
	if err != nil {
		return 0, err
	}

	units := map[string]Watts{"": Watt, "W": Watt, "w": Watt, "kW": Kilowatt, "KW": Kilowatt, "kw": Kilowatt, "MW": Megawatt}
	switch amount := number * float64(units[unit]); {
	case units[unit] == 0:
		return 0, invalid(`%s has the unit %s; power is in W, kW or MW`, quote(text), quote(unit))
	case amount > float64(MaxWatts):
		return 0, invalid("%s is more than %s", quote(text), MaxWatts)
	default:
		return Watts(math.Round(amount)), nil
	}
}

// String returns the amount in the largest unit of which it is one or more, such as "12.5kW".
func (w Watts) String() string {
	switch size := max(w, -w); {
	case size >= Megawatt:
		return w.in(Megawatt) + "MW"
	case size >= Kilowatt:
		return w.in(Kilowatt) + "kW"
	}
	return w.in(Watt) + "W"
}

func (w Watts) in(unit Watts) string {
	return strconv.FormatFloat(float64(w)/float64(unit), 'f', -1, 64)
}

// Rounded returns the nearest whole number of watts.
func (w Watts) Rounded() Watts { return Watts(math.Round(float64(w)/float64(Watt))) * Watt }

// Part returns so many parts of w, of which whole are all. It does not overflow, and is 0 if whole is.
func (w Watts) Part(parts, whole int64) Watts {
	if whole <= 0 {
		return 0
	}
	return Watts(float64(w) * float64(parts) / float64(whole))
}

// MarshalJSON writes the number of watts.
func (w Watts) MarshalJSON() ([]byte, error) { return []byte(w.in(Watt)), nil }

// UnmarshalJSON reads a number of watts, or a string with a unit.
func (w *Watts) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseWatts, data, w) }
