package structs

import (
	"math"
	"strconv"
)

// Budget is a number of tasks or machines, or a percentage of them, never both. In JSON it
// is a number, or a string such as "10%".
type Budget struct {
	Number  int `json:"number,omitempty"`
	Percent int `json:"percent,omitempty"`
}

// Of returns the budget out of count. A percentage rounds down, but
// never to zero, which would forbid every update.
func (b Budget) Of(count int) int {
	if b.Percent > 0 {
		return max(1, count*b.Percent/100)
	}
	return b.Number
}

// ParseBudget reads a number such as "2", or a percentage such as "10%".
// It refuses zero, which in a Budget means "not set".
func ParseBudget(text string) (Budget, error) {
	const wanted = `a whole number or a whole percentage, such as 2 or "10%"`
	number, unit, err := splitQuantity(text, wanted)

	switch {
	case err != nil:
		return Budget{}, err
	case number != math.Trunc(number) || (unit != "" && unit != "%"):
		return Budget{}, invalid("%s is not %s", quote(text), wanted)
	case number == 0:
		return Budget{}, invalid("a budget of 0 would forbid every update and restart for ever; the least is 1")
	case unit == "%" && number > 100:
		return Budget{}, invalid("%s is more than 100%%", quote(text))
	case unit == "%":
		return Budget{Percent: int(number)}, nil
	case number > MaxCount:
		return Budget{}, invalid("%s is more than %d", quote(text), MaxCount)
	}
	return Budget{Number: int(number)}, nil
}

// String returns the budget as ParseBudget reads it.
func (b Budget) String() string {
	if b.Percent != 0 {
		return strconv.Itoa(b.Percent) + "%"
	}
	return strconv.Itoa(b.Number)
}

// MarshalJSON writes a number, a percentage in a string, or null for
// a budget that is not set.
func (b Budget) MarshalJSON() ([]byte, error) {
	switch {
	case b.Percent != 0:
		return strconv.AppendQuote(nil, b.String()), nil
	case b.Number != 0:
		return []byte(b.String()), nil
	}
	return []byte("null"), nil
}

// UnmarshalJSON reads what ParseBudget does, bare or in a string.
func (b *Budget) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseBudget, data, b) }
