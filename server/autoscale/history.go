package autoscale

import (
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// expectedSlots is how far ahead a History looks.
const expectedSlots = 3 * shard.SlotsInHour

// History returns an autoscaled job's last day, with the given readings of now.
func History(pool *root.State, member *shard.Entitlement, job *shard.Job, readings []Reading, now time.Time) structs.LoadHistory {
	loads, present, startUp := member.Loads(job.Name), shard.SlotAt(now), StartUp(pool, member, job)
	history := structs.LoadHistory{
		AutoscaleStatus: job.AutoscaleStatus(), Name: job.Name, Entitlement: member.Name,
		StartUp: structs.Duration(startUp),
		Counts:  append(lastDay(loads.Counts, present-1), structs.LoadPoint{Time: present.Start(), Value: float64(job.Count)}),
	}

	for _, reading := range readings {
		series := loads.Signals[reading.Name]
		signal := structs.Signal{
			Name: reading.Name, PerTask: reading.PerTask, Problem: reading.Problem, Past: lastDay(series, present), Expected: []structs.LoadPoint{},
		}
		if reading.Known {
			signal.Load = &reading.Load
		}

		if pattern := Learn(series, AheadFor(startUp)); reading.Known && *job.Newest().Spec.Autoscale.Predict && pattern.Seasonal() {
			for ahead := range expectedSlots + 1 {
				expected := pattern.Expect(series, present, ahead, reading.Load)
				signal.Expected = append(signal.Expected, structs.LoadPoint{Time: (present + ahead).Start(), Value: expected})
			}
		}
		history.Signals = append(history.Signals, signal)
	}
	return history
}

func lastDay(series shard.Series, present shard.Slot) []structs.LoadPoint {
	points := []structs.LoadPoint{}
	for slot := present - shard.SlotsInDay; slot <= present; slot++ {
		if value, known := series.At(slot); known {
			points = append(points, structs.LoadPoint{Time: slot.Start(), Value: value})
		}
	}
	return points
}
