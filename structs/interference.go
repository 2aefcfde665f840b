package structs

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// SharedResource is a part of a machine through which its tasks can slow each other down.
type SharedResource string

// The shared resources.
const (
	SharedCPU             SharedResource = "cpu"
	SharedMemoryBandwidth SharedResource = "memory_bandwidth"
	SharedDisk            SharedResource = "disk"
	SharedNetwork         SharedResource = "network"
)

// SharedResources are all the values of SharedResource.
var SharedResources = []SharedResource{SharedCPU, SharedMemoryBandwidth, SharedDisk, SharedNetwork}

// Interference is what a job says of how its tasks get on with their neighbours.
type Interference struct {
	// LatencySensitive keeps its tasks away from those that are heavy on anything.
	LatencySensitive bool `json:"latency_sensitive,omitempty"`
	// HeavyOn lists what its tasks use much of: "cpu", "memory_bandwidth", "disk" or "network".
	HeavyOn []SharedResource `json:"heavy_on,omitempty"`
	// Infer, if false, leaves the job with only these traits, whatever its tasks are seen to do.
	Infer *bool `json:"infer,omitempty"`
}

// Trait is one thing that is known of how a job's tasks get on with their neighbours.
type Trait string

// TraitLatencySensitive is the one trait that is not made by HeavyOn.
const TraitLatencySensitive Trait = "latency_sensitive"

const heavyPrefix = "heavy_on_"

// HeavyOn returns the trait of using much of a resource.
func HeavyOn(resource SharedResource) Trait { return Trait(heavyPrefix + resource) }

// Words returns the trait as it reads after "the job is".
func (t Trait) Words() string {
	if t == TraitLatencySensitive {
		return "latency-sensitive"
	}
	return strings.ReplaceAll(string(t), "_", " ")
}

// JobTrait is a trait of a job, with how that is known.
type JobTrait struct {
	// Trait is "latency_sensitive", or "heavy_on_" and a shared resource.
	Trait Trait `json:"trait"`
	// Inferred says that the job does not declare it. Reason is then what was measured, and Since when.
	Inferred bool      `json:"inferred,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Since    time.Time `json:"since,omitzero"`
}

// Neighbour is another job whose tasks are on a task's machine, and would better be elsewhere.
type Neighbour struct {
	JobID

	// Tasks counts those that it has there.
	Tasks int `json:"tasks"`
	// Over is what the two jobs contend for.
	Over []SharedResource `json:"over"`
}

// Declared returns the traits that the block states. It may be nil.
func (i *Interference) Declared() (traits []JobTrait) {
	if i == nil {
		return nil
	}

	if i.LatencySensitive {
		traits = append(traits, JobTrait{Trait: TraitLatencySensitive})
	}
	for _, resource := range i.HeavyOn {
		traits = append(traits, JobTrait{Trait: HeavyOn(resource)})
	}
	return traits
}

// Infers reports whether the job may be given traits that it does not declare.
func (j *Job) Infers() bool {
	return j.Type != JobSystem && (j.Interference == nil || j.Interference.Infer == nil || *j.Interference.Infer)
}

func (j *Job) validateInterference(p *problems) {
	if j.Interference == nil {
		return
	}
	if j.Type == JobSystem {
		p.invalid("interference", "does not apply to a system job, which has one task on each machine")
	}

	var known []string
	for _, resource := range SharedResources {
		known = append(known, string(resource))
	}

	heavyOn := j.Interference.HeavyOn
	if !p.fits("interference.heavy_on", len(heavyOn), len(known), "entries") {
		return
	}
	for i, resource := range heavyOn {
		switch field, name := fmt.Sprintf("interference.heavy_on[%d]", i), string(resource); {
		case !slices.Contains(known, name):
			p.invalid(field, "is %s, not one of %s%s", quote(name), strings.Join(known, ", "), DidYouMean(name, known))
		case slices.Contains(heavyOn[:i], resource):
			p.invalid(field, "is %s, which is listed already", quote(name))
		}
	}
}
