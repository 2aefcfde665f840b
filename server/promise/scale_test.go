package promise_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

// largeFleet has about a million machines of 10 types in 20 regions, with 1,200 MSBs of which no two are alike.
func largeFleet(t testing.TB) *promise.Fleet {
	var groups []group
	for msb := range 1200 {
		for kind := range 10 {
			place := fmt.Sprintf("r%d/dc%d/m%d", msb/60, msb/12%5, msb%12)
			groups = append(groups, group{60 + (msb*7+kind*kind)%47, place, fmt.Sprint("gen", kind), 16 + 8*kind, kind / 9 * 8})
		}
	}
	return fleetOf(t, groups...)
}

// manySpecs returns 5,000 entitlements of every sort, each of about so many machines.
func manySpecs(size int) (specs []spec) {
	for i := range 5000 {
		region := fmt.Sprint("r", i/5%20)
		quotas := []quota{
			machines(size), in(region, machines(size)), in(region, rru(float64(size))),
			{CPU: cores(size * 52).CPU, Memory: new(structs.Bytes(size) * 100 * structs.GiB)}, ofType(fmt.Sprint("gen", i/5%10), machines(size)),
		}
		e := top(fmt.Sprint("e", i), quotas[i%5])
		if i%7 == 0 {
			e = buffered(e)
		}
		specs = append(specs, e)
	}
	return specs
}

func TestAMillionMachines(t *testing.T) {
	fleet, specs := largeFleet(t), manySpecs(190)
	if verdict := promise.Review(fleet, promises(), promises(specs...)); len(verdict.Shortfalls) > 0 {
		t.Errorf("95%% of the fleet was refused: %s", verdict.Shortfalls[0])
	}
	if accepts(fleet, specs, append(specs, top("more", machines(200_000)))) {
		t.Error("115% of the fleet was accepted")
	}
}

func TestMachinesThatAllDifferALittleAreCountedAlmostInFull(t *testing.T) {
	fleet := &promise.Fleet{}
	for i := range 20_000 {
		fleet.Add(structs.Topology{}, "", structs.Resources{CPU: structs.Core, Memory: 61*structs.GiB + structs.Bytes(i)*4096})
	}
	memory := func(each structs.Bytes) []spec { return []spec{top("a", quota{Memory: new(20_000 * each)})} }

	if !accepts(fleet, nil, memory(61*structs.GiB)) || accepts(fleet, nil, memory(62*structs.GiB)) {
		t.Error("the fleet has between 61GiB and 62GiB a machine")
	}
}

func BenchmarkAMillionMachines(b *testing.B) {
	fleet := largeFleet(b)
	for _, size := range []int{150, 200, 210, 300} {
		specs := manySpecs(size)
		before, after := promises(specs[1:]...), promises(specs...)

		b.Run(fmt.Sprintf("review/%d%%", size/2), func(b *testing.B) {
			for b.Loop() {
				promise.Review(fleet, before, after)
			}
		})
		b.Run(fmt.Sprintf("assess/%d%%", size/2), func(b *testing.B) {
			for b.Loop() {
				promise.Assess(fleet, after, "e0")
			}
		})
	}
}
