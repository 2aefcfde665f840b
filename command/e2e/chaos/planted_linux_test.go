//go:build chaos

package chaos

import (
	"errors"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/command/planttest"
)

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			c := harness.NewSeparated(t)
			c.BuildWith("-overlay", planttest.Overlay(t, bug.path(), bug.right, bug.wrong))

			r := newRun(t, c)
			err := r.play(*faultsFlag)
			if !errors.Is(err, bug.want) || !strings.Contains(err.Error(), bug.saying) {
				t.Fatalf("got %v, want %q: %q", err, bug.want, bug.saying)
			}
			t.Logf("caught after %d faults: %v", r.nemesis.dealt, err)
		})
	}
}
