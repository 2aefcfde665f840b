package fsm_test

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

func TestOnlyEqualFactsAreShared(t *testing.T) {
	labelled := func(value string) *structs.Facts { return &structs.Facts{Labels: map[string]string{"disk": value}} }

	first := fsm.Intern(labelled("ssd"))
	if other := fsm.Intern(labelled("hdd")); fsm.Intern(labelled("ssd")) != first || other.Labels["disk"] != "hdd" {
		t.Errorf("got %v and %v", first, other)
	}
}
