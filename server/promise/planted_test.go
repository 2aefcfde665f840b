package promise_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/twine/twine/structs"
)

// planted deals 40 entitlements machines of unlike shapes until none is left, and promises each so many percent of what it got.
func planted(seed uint64, percent int64) (all []machine, specs []spec) {
	random := rand.New(rand.NewPCG(seed, 0))
	shapes := []machine{
		{Amount: structs.Amount{RRU: structs.WholeRRU, CPU: 16 * structs.Core, Memory: 64 * structs.GiB}},
		{Amount: structs.Amount{RRU: structs.WholeRRU, CPU: 16 * structs.Core, Memory: 256 * structs.GiB}},
		{Type: "fast", Amount: structs.Amount{RRU: speeds[0].RRU, CPU: 64 * structs.Core, Memory: 128 * structs.GiB}},
		{Type: "gpu", Amount: structs.Amount{RRU: structs.WholeRRU, CPU: 96 * structs.Core, Memory: structs.TiB, GPU: 8 * structs.WholeGPU}},
	}

	for i := range 40 {
		// Each favours one shape, so that it matters who gets which.
		region, favourite := fmt.Sprint("r", random.IntN(3)), random.IntN(len(shapes))
		var got structs.Amount
		for range 10 + random.IntN(90) {
			m := shapes[favourite]
			if random.IntN(4) == 0 {
				m = shapes[random.IntN(len(shapes))]
			}
			m.Place.Region, m.Amount.Machines = region, 1
			all, got = append(all, m), got.Add(m.Amount)
		}

		part := func(amount int64) int64 { return amount * percent / 100 }
		cpu, memory := new(structs.CPU(part(int64(got.CPU)))), new(structs.Bytes(part(int64(got.Memory))))
		q := []quota{
			machines(int(part(int64(got.Machines)))), {RRU: new(structs.RRU(part(int64(got.RRU))))},
			{CPU: cpu}, {CPU: cpu, Memory: memory}, {CPU: cpu, Memory: memory, GPU: new(structs.GPU(part(int64(got.GPU))))},
		}[random.IntN(5)]
		if random.IntN(2) == 0 {
			q.Region = region
		}
		specs = append(specs, top(fmt.Sprint("e", i), q))
	}
	return all, specs
}

func TestLargeFleetsOfUnlikeMachinesCanBeBookedInFull(t *testing.T) {
	for _, percent := range []int64{90, 100} {
		refused := 0
		for seed := range uint64(100) {
			if all, specs := planted(seed, percent); !accepts(fleetFrom(all), nil, specs) {
				refused++
			}
		}

		t.Logf("at %d%%, %d of 100 feasible fleets were refused", percent, refused)
		if refused > 2 {
			t.Error("that is too many")
		}
	}
}
