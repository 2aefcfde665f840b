package command

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestATraitSaysHowItIsKnown(t *testing.T) {
	now := time.Now()
	inferred := structs.JobTrait{Trait: "heavy_on_memory_bandwidth", Inferred: true, Reason: "so it seems", Since: now.Add(-5 * time.Minute)}

	for want, trait := range map[string]structs.JobTrait{
		"latency-sensitive (declared)":                             {Trait: structs.TraitLatencySensitive},
		"heavy on memory bandwidth (inferred 5m ago: so it seems)": inferred,
	} {
		if got := describeTrait(trait, now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
