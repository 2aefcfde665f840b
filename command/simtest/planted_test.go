//go:build planted

package simtest

import (
	"flag"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/twine/twine/command/planttest"
)

var everyBug = flag.Bool("every-bug", false, "plant a bug for every invariant, which takes some minutes")

func TestPlantedBugsAreCaught(t *testing.T) {
	chosen := bugs
	if *everyBug {
		chosen = slices.Concat(bugs, moreBugs)
	}

	for _, planted := range chosen {
		t.Run(planted.name, func(t *testing.T) {
			overlay := planttest.Overlay(t, planted.path(), planted.right, planted.wrong)
			seeds := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off",
				"-count=1", "-run", "^TestSeeds$", ".", "-seeds", "10000", "-until", planted.invariant)
			output, err := seeds.CombinedOutput()

			caught := regexp.MustCompile(`seed \d+: invariant "` + planted.invariant + `" broken.*`).Find(output)
			if err == nil || caught == nil {
				t.Fatalf("no seed broke the invariant %q (%v):\n%s", planted.invariant, err, output)
			}
			t.Logf("%.300s", caught)
		})
	}
}
