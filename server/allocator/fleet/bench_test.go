//go:build unix

package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// BenchmarkPlace places jobs of 256 shapes, with the default spread and policy, and takes
// the fleet from 20% to 80% of its cpu over and over. One operation is one task.
func BenchmarkPlace(b *testing.B) {
	for _, size := range []int{100, 1} {
		for _, machines := range []int{5000, 50_000} {
			b.Run(fmt.Sprintf("tasks=%d/machines=%d", size, machines), func(b *testing.B) {
				benchmarkPlace(b, regular(machines), size)
			})
		}
	}
}

func benchmarkPlace(b *testing.B, machines []fleet.Machine, size int) {
	var specs []*structs.TaskSpec
	for i := range 256 {
		specs = append(specs, needing(structs.CPU(1+i%16)*structs.Core/2, structs.Bytes(1+i/16)*3*structs.GiB/2))
	}

	// Machines join in no order, so those of a rack are not neighbours in memory for free.
	dice := rand.New(rand.NewPCG(1, 2))
	dice.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })

	index, tasks := indexOf(machines...), make([]fleet.Task, size)
	capacity := structs.CPU(len(machines)) * machines[0].Facts.Capacity.CPU
	var used structs.CPU
	placeJob := func() {
		spec := specs[dice.IntN(len(specs))]
		if placed := len(index.Place(&fleet.Request{Spec: spec, Tasks: tasks})); placed != size {
			b.Fatalf("placed %d of %d tasks with %s of %s cores in use", placed, size, used, capacity)
		}
		used += spec.Resources.CPU * structs.CPU(size)
	}

	for used < capacity/5 {
		placeJob()
	}
	usedAtFirst := used
	for i := range machines {
		machines[i].Room = new(fit.Room)
		*machines[i].Room = *index.Room(machines[i].ID)
	}

	runtime.GC()
	b.ReportAllocs()
	b.ResetTimer()
	began := processorTime(b)
	for placed := 0; placed < b.N; placed += size {
		// Updating the index is part of the allocator's work, so the clock runs.
		if used > capacity*4/5 {
			for _, m := range machines {
				index.Set(m)
			}
			used = usedAtFirst
		}
		placeJob()
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
	b.ReportMetric(float64(processorTime(b)-began)/float64(b.N), "cpu-ns/op")
}

// processorTime is steadier than the clock on a machine that has other work.
func processorTime(b *testing.B) (nanoseconds int64) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
