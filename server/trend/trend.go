// Package trend remembers, in one server's memory, how many machines each entitlement has held.
// It decides nothing, and nothing depends on it but a plot.
package trend

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

const (
	interval = 5 * time.Second
	// maxSamples bounds the changes that are kept of one entitlement.
	maxSamples = 256
)

// Holdings keeps a sample of each entitlement for each change that it sees.
type Holdings struct {
	// Root returns the present state.
	Root func() *root.State

	mutex  sync.Mutex
	series map[string][]structs.HoldingSample
}

// Run samples until ctx ends.
func (h *Holdings) Run(ctx context.Context) {
	for range pace.Every(ctx, interval) {
		h.sample(time.Now())
	}
}

func (h *Holdings) sample(now time.Time) {
	state, series := h.Root(), map[string][]structs.HoldingSample{}

	h.mutex.Lock()
	defer h.mutex.Unlock()
	for record := range state.Entitlements() {
		series[record.Name] = extend(h.series[record.Name], sampleOf(state, record.Name, now))
	}
	h.series = series
}

// EntitlementHistory returns what is remembered, with what the entitlement holds now.
func (h *Holdings) EntitlementHistory(name string) (structs.EntitlementHistory, error) {
	state := h.Root()
	if state.Entitlement(name) == nil {
		return structs.EntitlementHistory{}, root.NoEntitlement(name)
	}

	h.mutex.Lock()
	defer h.mutex.Unlock()
	return structs.EntitlementHistory{Samples: extend(slices.Clone(h.series[name]), sampleOf(state, name, time.Now()))}, nil
}

func sampleOf(state *root.State, name string, now time.Time) structs.HoldingSample {
	sample := structs.HoldingSample{Time: now.UTC()}
	for _, holding := range state.Machines.Holdings(name) {
		sample.Held, sample.Loans = sample.Held+holding.Owned.Machines, sample.Loans+holding.Loans.Machines
	}
	return sample
}

// extend adds a sample that differs from the last, and forgets the oldest beyond the bound.
func extend(samples []structs.HoldingSample, sample structs.HoldingSample) []structs.HoldingSample {
	if last := len(samples) - 1; last >= 0 && samples[last].Held == sample.Held && samples[last].Loans == sample.Loans {
		return samples
	}
	return append(samples[max(0, len(samples)+1-maxSamples):], sample)
}
