package promise_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

type machine struct {
	Place  structs.Topology
	Type   string
	Amount structs.Amount
}

func drawMachine(t *rapid.T) machine {
	pick := func(label string, of ...string) string { return rapid.SampledFrom(of).Draw(t, label) }
	m := machine{
		Place: structs.Topology{Region: pick("region", "east", "west"), Datacenter: pick("dc", "dc1", "dc2"), MSB: pick("msb", "m1", "m2")},
		Type:  pick("type", "", "fast"),
		Amount: structs.Amount{
			Machines: 1, RRU: structs.WholeRRU,
			CPU:    structs.CPU(rapid.IntRange(1, 8).Draw(t, "cpu")) * structs.Core,
			Memory: structs.Bytes(rapid.IntRange(1, 8).Draw(t, "memory")) * structs.GiB,
			GPU:    structs.GPU(rapid.IntRange(0, 2).Draw(t, "gpu")) * structs.WholeGPU,
		},
	}
	if m.Type == "fast" {
		m.Amount.RRU = speeds[0].RRU
	}
	return m
}

func drawQuota(t *rapid.T, sized bool) quota {
	n := func(most int) int { return rapid.IntRange(1, most).Draw(t, "amount") }
	kinds := []func() quota{
		func() quota { return machines(n(3)) },
		func() quota { return cores(n(12)) },
		func() quota { return quota{CPU: cores(n(10)).CPU, Memory: new(structs.Bytes(n(10)) * structs.GiB)} },
		func() quota { return gpus(n(3)) },
		func() quota { return rru(float64(n(14)) / 2) },
		func() quota { return quota{Machines: new(n(3)), RRU: rru(float64(n(7))).RRU} },
	}
	if !sized {
		kinds = kinds[:1]
	}
	return kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]()
}

func drawSpecs(t *rapid.T, sized bool) (specs []spec) {
	for i := range rapid.IntRange(1, 4).Draw(t, "entitlements") {
		e := top(fmt.Sprint("e", i), drawQuota(t, sized))
		switch rapid.IntRange(0, 7).Draw(t, "shape") {
		case 4:
			e.Quotas[0].Region = "east"
		case 5:
			e.Quotas[0].Type = "fast"
		case 6:
			e.Datacenters = []string{"dc1"}
		case 7:
			e.Quotas = append(e.Quotas, ofType("fast", drawQuota(t, sized)))
		}
		specs = append(specs, e)
	}
	return specs
}

func fleetFrom(all []machine) *promise.Fleet {
	fleet := &promise.Fleet{}
	for _, m := range all {
		fleet.Add(m.Place, m.Type, structs.Resources{CPU: m.Amount.CPU, Memory: m.Amount.Memory, GPU: m.Amount.GPU})
	}
	return fleet
}

// slot is one quota, with what the brute force has given it.
type slot struct {
	quota    quota
	eligible []bool
	held     structs.Amount
}

func slotsOf(all []machine, specs []spec) (slots []*slot) {
	for _, e := range specs {
		for i, q := range e.Quotas {
			s := &slot{quota: q}
			for _, m := range all {
				s.eligible = append(s.eligible, e.Pins(m.Place.Region, m.Place.Datacenter) &&
					structs.QuotaFor(e.Quotas, m.Place.Region, m.Type) == i && q.Admits(structs.Amount{}, m.Amount))
			}
			slots = append(slots, s)
		}
	}
	return slots
}

// covered reports whether the quota would admit no machine like one that it may hold, however many there were.
func (s *slot) covered(all []machine) bool {
	if s.quota.RRU == nil {
		return !s.quota.Admits(s.held, structs.Amount{Machines: 1, CPU: 1, Memory: 1, GPU: 1})
	}
	for i, m := range all {
		if s.eligible[i] && s.quota.Admits(s.held, m.Amount) {
			return false
		}
	}
	return s.held.Machines > 0
}

// deal tries every assignment of the machines from the index on, until visit returns true.
func deal(all []machine, slots []*slot, index int, visit func() bool) bool {
	if index == len(all) {
		return visit()
	}
	for _, s := range slots {
		if s.eligible[index] && !s.covered(all) {
			s.held = s.held.Add(all[index].Amount)
			done := deal(all, slots, index+1, visit)
			s.held = s.held.Add(all[index].Amount.Times(-1))
			if done {
				return true
			}
		}
	}
	return deal(all, slots, index+1, visit)
}

func feasible(all []machine, specs []spec) bool {
	slots := slotsOf(all, specs)
	return deal(all, slots, 0, func() bool {
		return !slices.ContainsFunc(slots, func(s *slot) bool { return !s.covered(all) })
	})
}

// unmatched returns the fewest machines that quotas which count machines can be left without.
func unmatched(all []machine, specs []spec) int {
	slots, fewest := slotsOf(all, specs), 1<<30
	deal(all, slots, 0, func() bool {
		missing := 0
		for _, s := range slots {
			missing += *s.quota.Machines - s.held.Machines
		}
		fewest = min(fewest, missing)
		return fewest == 0
	})
	return fewest
}

var drawFleet = rapid.SliceOfN(rapid.Custom(drawMachine), 3, 8)

func accepts(fleet *promise.Fleet, before, after []spec) bool {
	return len(promise.Review(fleet, promises(before...), promises(after...)).Shortfalls) == 0
}

func TestASmallFleetGetsTheAnswerOfBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			all, specs := drawFleet.Draw(t, "fleet"), drawSpecs(t, true)
			if got, want := accepts(fleetFrom(all), nil, specs), feasible(all, specs); got != want {
				t.Fatalf("accepted: %v, feasible: %v", got, want)
			}
		}
	})
}

// The heuristic is all that a large fleet has, so these fleets are made large with machines that no promise can use.
func TestTheHeuristicNeverOverbooksAndSeldomRefusesWhatIsFeasible(t *testing.T) {
	cases := rapid.Custom(func(t *rapid.T) func() ([]machine, []spec) {
		all, specs := drawFleet.Draw(t, "fleet"), drawSpecs(t, true)
		return func() ([]machine, []spec) { return all, specs }
	})

	possible, refused := 0, 0
	for seed := range 4000 {
		all, specs := cases.Example(seed)()
		fleet := fleetFrom(all)
		for range 100 {
			fleet.Add(structs.Topology{Region: "far", Datacenter: "far"}, "", structs.Resources{})
		}
		for i := range specs {
			if specs[i].Datacenters == nil {
				specs[i].Datacenters = []string{"dc1", "dc2"}
			}
		}

		switch accepted, want := accepts(fleet, nil, specs), feasible(all, specs); {
		case accepted && !want:
			t.Fatalf("seed %d is overbooked", seed)
		case want && !accepted:
			refused++
			fallthrough
		case want:
			possible++
		}
	}

	t.Logf("refused %d of %d feasible cases", refused, possible)
	if possible < 1000 || refused*100 > possible {
		t.Error("that is more than 1%, or too few to tell")
	}
}

func TestCountsOfMachinesAreRefusedExactlyWhenMoreGoUnmatched(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			all, after := drawFleet.Draw(t, "fleet"), drawSpecs(t, false)
			before := after[:len(after)-1]
			if got, want := accepts(fleetFrom(all), before, after), unmatched(all, after) == unmatched(all, before); got != want {
				t.Fatalf("accepted: %v, want %v", got, want)
			}
		}
	})
}

func TestALossLeavesShortExactlyWhomBruteForceDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, specs := drawFleet.Draw(t, "fleet"), drawSpecs(t, false)
		last := len(specs) - 1
		lacks := func(all []machine) int { return unmatched(all, specs) - unmatched(all, specs[:last]) }
		outlook, now, holds := promise.Assess(fleetFrom(all), promises(specs...), specs[last].Name), lacks(all), true

		for _, m := range all {
			for depth, domain := range promise.DomainsOf(m.Place) {
				rest := slices.DeleteFunc(slices.Clone(all), func(m machine) bool { return promise.DomainsOf(m.Place)[depth] == domain })
				worse := lacks(rest) > now
				used := map[int]bool{}
				for _, lost := range all {
					at := structs.QuotaFor(specs[last].Quotas, lost.Place.Region, lost.Type)
					if at >= 0 && promise.DomainsOf(lost.Place)[depth] == domain && specs[last].Pins(lost.Place.Region, lost.Place.Datacenter) {
						used[at] = true
					}
				}

				// Where the domain serves only some of the quotas, the sum does not tell whose shortfall it is.
				shown := outlook.Losses[domain] != ""
				if (shown && (!worse || len(used) == 0)) || (!shown && worse && len(used) == len(specs[last].Quotas)) {
					t.Fatalf("the loss of %v gives %q", domain, outlook.Losses[domain])
				}
				holds = holds && (!worse || domain.Level != promise.LevelMSB)
			}
		}

		after := append(slices.Clone(specs[:last]), buffered(specs[last]))
		if got := accepts(fleetFrom(all), specs[:last], after); got != (holds && now == 0) {
			t.Fatalf("a buffer is accepted: %v", got)
		}
	})
}

func TestBuffersOfSizesHoldWheneverEveryLossIsFeasible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			all, specs := drawFleet.Draw(t, "fleet"), drawSpecs(t, true)
			for i := range specs {
				specs[i].Buffer = structs.BufferMSB
				for j := range specs[i].Quotas {
					if specs[i].Quotas[j].RRU != nil {
						// How near to its rru a quota must come depends on the machines, which a loss changes.
						specs[i].Quotas[j].RRU, specs[i].Quotas[j].Machines = nil, new(1)
					}
				}
			}

			want := !slices.ContainsFunc(all, func(lost machine) bool {
				return !feasible(slices.DeleteFunc(slices.Clone(all), func(m machine) bool { return m.Place == lost.Place }), specs)
			})
			if got := accepts(fleetFrom(all), nil, specs); got != want {
				t.Fatalf("accepted: %v, want %v", got, want)
			}
		}
	})
}
