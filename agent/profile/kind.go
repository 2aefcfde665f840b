package profile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twine/twine/structs"
)

// kind is one kind of host setting. It divides what it governs into keys, each with a text for its value.
type kind interface {
	traits() traits
	// can adds to abilities what this machine can do of the kind, and why it cannot do more.
	can(ctx context.Context, abilities *abilities)
	// want returns the values that the settings call for, in the order in which to apply them.
	want(settings *structs.HostSettings) ([]entry, error)

	// read returns a key's value. The error is an fs.ErrNotExist if the machine has no such key.
	read(ctx context.Context, key string) (string, error)
	apply(ctx context.Context, key, value string) error
	// undo gives a key back a value that read once returned.
	undo(ctx context.Context, key, original string) error
}

// traits say how the Switcher is to handle a kind.
type traits struct {
	// name is stored with the originals.
	name string
	// reboots says that apply and undo may end this boot, and may return before they have done so.
	reboots bool
	// lasting says that a reboot leaves the values as they are.
	lasting bool
	// same compares two values. Without it they must be equal.
	same func(a, b string) bool
	// brief returns the part of a long value by which people know it.
	brief func(value string) string
}

func (t traits) equal(a, b string) bool { return a == b || t.same != nil && t.same(a, b) }

// describe names a key for people. A kind with only one leaves it empty.
func (t traits) describe(key string) string {
	if key == "" {
		return t.name
	}
	return t.name + " " + key
}

// show quotes a value for a cause, which has little room.
func (t traits) show(value string) string {
	if t.brief != nil {
		value = t.brief(value)
	}
	if short := fmt.Sprintf("%.60s", value); short != value {
		value = short + "..."
	}
	return strconv.Quote(value)
}

type entry struct{ key, value string }

// errLeftAlone is how undo says that a key cannot go back yet, and that the next owner loses nothing by it.
var errLeftAlone = errors.New("it is left as it is")

// inOrder returns the entries of a map in the order of their keys.
func inOrder(values map[string]string) []entry {
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, entry{key, values[key]})
	}
	return entries
}

// only returns the entries of a kind that has one key. An empty value is not set.
func only(value string) []entry {
	if value == "" {
		return nil
	}
	return []entry{{value: value}}
}

const on, off = "on", "off"

func onOff(enabled bool) string {
	if enabled {
		return on
	}
	return off
}
