package slack

import (
	"slices"
	"testing"

	"github.com/twine/twine/command/bench/replay"
	"github.com/twine/twine/structs"
)

// leaping has sixteen series. Twelve use a tenth of their peak of memory and then leap to it together, and four are small and steady.
func leaping(t *testing.T, blind bool) *Outcome {
	s := Scenario{MachineUnits: 16, Seed: 1, Blind: blind, Terms: structs.Entitlement{Reclaim: &structs.Reclaim{}}.WithDefaults().Reclaim}
	for i := range 16 {
		memory := slices.Concat(slices.Repeat(replay.Series{0.06}, 6), slices.Repeat(replay.Series{0.6}, 6))
		if i%4 == 0 {
			memory = slices.Repeat(replay.Series{0.05}, 12)
		}
		s.CPU, s.Memory = append(s.CPU, slices.Repeat(replay.Series{0.01}, 12)), append(s.Memory, memory)
		s.CPU[i][0] = 0.6
		if i%4 == 0 {
			s.CPU[i][0] = 0.01
		}
	}

	outcome, err := s.Run()
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestOwnersThatLeapTogetherGoShortAndOnlyTheGuardKeepsTheKernelAway(t *testing.T) {
	if o := leaping(t, false); o.Short.Memory == 0 || o.Evicted == 0 || o.Exhausted+o.OwnersEvicted > 0 || o.Share() <= 0 {
		t.Errorf("with the guard: %+v", o)
	}
	if o := leaping(t, true); o.Exhausted == 0 {
		t.Errorf("without it: %+v", o)
	}
}
