package compattest

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var addFacts = flag.Bool("record", false, "add what is new to the record; nothing is ever taken out of it")

// facts are written so that a compatible change only adds some. What may not grow, such as
// the methods of an interface, is one fact that lists all of it.
type facts []string

func (f *facts) add(format string, arguments ...any) {
	*f = append(*f, fmt.Sprintf(format, arguments...))
}

// without returns those that the others lack, in order.
func (f facts) without(others facts) facts {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(f))), func(fact string) bool {
		_, found := slices.BinarySearch(others, fact)
		return found
	})
}

// atLeast is in a fact about a limit, which may rise.
const atLeast = " is at least "

// brokenBy returns those that do not follow from today's.
func (f facts) brokenBy(today facts) facts {
	limits := map[string]float64{}
	for _, fact := range today {
		if name, limit, found := limitOf(fact); found {
			limits[name] = limit
		}
	}

	return slices.DeleteFunc(f.without(today), func(fact string) bool {
		name, limit, found := limitOf(fact)
		return found && limits[name] >= limit
	})
}

func limitOf(fact string) (name string, limit float64, found bool) {
	name, number, _ := strings.Cut(fact, atLeast)
	limit, err := strconv.ParseFloat(number, 64)
	return name, limit, err == nil
}

func (f facts) String() string { return strings.Join(f, "\n") + "\n" }

// checkRecord also fails for a fact that is not recorded, since nothing would notice its going.
func checkRecord(t *testing.T, name string, today facts) {
	t.Helper()
	path := "testdata/" + name + ".txt"

	text, err := os.ReadFile(path)
	if err != nil && (!*addFacts || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	recorded := facts(strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }))

	if broken := recorded.brokenBy(today); len(broken) > 0 {
		t.Errorf("%s promises these, and they no longer hold:\n%s", path, broken)
	}

	added := today.without(recorded)
	switch {
	case len(added) == 0:
	case *addFacts && !t.Failed():
		must(t, os.WriteFile(path, []byte(append(recorded, added...).without(nil).String()), 0o644))
	default:
		t.Errorf("these are new; if they are to be kept for good, run \"go test ./command/compattest -record\":\n%s", added)
	}
}

// checkChange is for the tests of these tests.
func checkChange(t *testing.T, change string, before, after facts, breaks bool) {
	t.Helper()

	broken := before.brokenBy(after)
	if len(broken) > 0 != breaks {
		t.Errorf("%s: a break is %t, but these no longer hold: %q", change, breaks, []string(broken))
	}
	if len(broken)+len(after.without(before)) == 0 {
		t.Errorf("%s goes unnoticed", change)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
