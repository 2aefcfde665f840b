package structs

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The limits on the custom resources of one task or one machine.
const (
	maxCustomResources = 32
	MaxCustomAmount    = 1_000_000_000_000
)

// builtInResources cannot be the names of custom ones.
var builtInResources = []string{"cpu", "gpu", "memory", "power"}

// CustomResources is a whole amount of each of some named things, such as licences.
// Make one with NewCustomResources. In JSON it is an object of numbers.
//
// It is held as "NAME=AMOUNT,NAME=AMOUNT", in the order of the names and with no
// amount of zero, so that it cannot be changed, and equal amounts compare equal.
type CustomResources string

// NewCustomResources checks the names and the amounts.
func NewCustomResources(amounts map[string]int64) (CustomResources, error) {
	if len(amounts) > maxCustomResources {
		return "", Errorf(CodeTooLarge, "there are %d custom resources; the limit is %d", len(amounts), maxCustomResources)
	}

	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if err := ValidateName("resource", name); err != nil {
			return "", err
		}
		if slices.Contains(builtInResources, name) {
			return "", invalid("%s is built in, so it cannot be the name of a custom resource", quote(name))
		}
		if amount := amounts[name]; amount < 0 || amount > MaxCustomAmount {
			return "", invalid("resource %s is %d; it must be from 0 to %d", quote(name), amount, int64(MaxCustomAmount))
		}
	}
	return joinAmounts(amounts), nil
}

func joinAmounts(amounts map[string]int64) CustomResources {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if amount := amounts[name]; amount != 0 {
			entries = append(entries, name+"="+strconv.FormatInt(amount, 10))
		}
	}
	return CustomResources(strings.Join(entries, ","))
}

// All yields each name with its amount, in the order of the names.
func (c CustomResources) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for rest := string(c); rest != ""; {
			var entry string
			entry, rest, _ = strings.Cut(rest, ",")
			name, digits, _ := strings.Cut(entry, "=")

			amount, _ := strconv.ParseInt(digits, 10, 64) // Validation refuses what does not read back.
			if !yield(name, amount) {
				return
			}
		}
	}
}

// Get returns the amount of one resource, which is zero if it is not named.
func (c CustomResources) Get(name string) int64 {
	for held, amount := range c.All() {
		if held == name {
			return amount
		}
	}
	return 0
}

// plus returns c with other added sign times.
func (c CustomResources) plus(other CustomResources, sign int64) CustomResources {
	if other == "" {
		return c
	}
	return c.merge(other, sign)
}

func (c CustomResources) merge(other CustomResources, sign int64) CustomResources {
	amounts := maps.Collect(c.All())
	for name, amount := range other.All() {
		amounts[name] += sign * amount
	}
	return joinAmounts(amounts)
}

// exceeds names the first resource of which c has more than limit, or returns "".
func (c CustomResources) exceeds(limit CustomResources) string {
	first := ""
	for _, named := range []CustomResources{c, limit} {
		for name := range named.All() {
			if (first == "" || name < first) && c.Get(name) > limit.Get(name) {
				first = name
			}
		}
	}
	return first
}

func (c CustomResources) validate() error {
	if c == "" {
		return nil
	}
	if count := strings.Count(string(c), ",") + 1; count > maxCustomResources {
		return Errorf(CodeTooLarge, "there are %d custom resources; the limit is %d", count, maxCustomResources)
	}

	made, err := NewCustomResources(maps.Collect(c.All()))
	if err == nil && made != c {
		return invalid("%s is not NAME=AMOUNT for each custom resource, in the order of the names", quote(string(c)))
	}
	return err
}

// MarshalJSON writes an object of numbers.
func (c CustomResources) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(c.All())) }

// UnmarshalJSON reads an object of numbers. It checks no more than it must to hold
// them, because a sum over many tasks or machines may pass the limits on one.
func (c *CustomResources) UnmarshalJSON(data []byte) error {
	var amounts map[string]int64
	if json.Unmarshal(data, &amounts) != nil {
		return invalid(`%s is not an object of whole numbers, such as {"fpga": 1}`, quote(string(data)))
	}

	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if err := ValidateName("resource", name); err != nil {
			return err
		}
	}
	if amounts != nil {
		*c = joinAmounts(amounts)
	}
	return nil
}
