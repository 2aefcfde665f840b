package autoscale

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// signal is what a Scaler remembers of one target.
type signal struct {
	recent []float64

	pattern Pattern
	// learnedAt and learnedFor are the slot in which the pattern was fitted, and how far ahead it looks.
	learnedAt, learnedFor shard.Slot
}

func (s *signal) need(at Situation, reading Reading, now time.Time) need {
	if !reading.Known {
		s.recent = nil
		return need{reading: reading}
	}

	if !reading.Posted {
		reading.Load = s.smooth(reading.Load)
	}
	soon := reading.Load
	if *at.Spec.Predict {
		soon = s.expect(at, reading, now)
	}
	return need{reading: reading, now: reading.Load / reading.PerTask, soon: soon / reading.PerTask}
}

func (s *signal) smooth(load float64) (mean float64) {
	s.recent = append(s.recent[max(0, len(s.recent)+1-smoothing):], load)
	for _, recent := range s.recent {
		mean += recent
	}
	return mean / float64(len(s.recent))
}

// expect returns the highest load from when a task that is started now would be useful, until the next decision would be too late.
func (s *signal) expect(at Situation, reading Reading, now time.Time) (highest float64) {
	series, present := at.Loads.Signals[reading.Name], shard.SlotAt(now)
	if ahead := AheadFor(at.StartUp); present-s.learnedAt >= shard.SlotsInHour || ahead != s.learnedFor {
		s.pattern, s.learnedAt, s.learnedFor = Learn(series, ahead), present, ahead
	}

	for slot := shard.SlotAt(now.Add(lead(at) - leadMargin)); slot <= shard.SlotAt(now.Add(lead(at))); slot++ {
		highest = max(highest, s.pattern.Expect(series, present, slot-present, reading.Load))
	}
	return highest
}

// AheadFor returns how many slots ahead the pattern of a job must look.
func AheadFor(startUp time.Duration) shard.Slot {
	return max(1, shard.Slot(min(startUp, structs.MaxStartUp.Std()).Round(structs.UsagePeriod)/structs.UsagePeriod))
}

// window has the highest of the values of a span of time that moves on.
type window struct {
	since time.Time
	// peaks fall as their times rise.
	peaks []peak
}

type peak struct {
	at    time.Time
	value float64
}

func (w *window) add(value float64, now time.Time, span time.Duration) {
	if w.since.IsZero() {
		w.since = now
	}
	for len(w.peaks) > 0 && w.peaks[len(w.peaks)-1].value <= value {
		w.peaks = w.peaks[:len(w.peaks)-1]
	}
	for len(w.peaks) > 0 && now.Sub(w.peaks[0].at) > span {
		w.peaks = w.peaks[1:]
	}
	w.peaks = append(w.peaks, peak{at: now, value: value})
}

func (w *window) reaches(value float64) bool { return len(w.peaks) > 0 && w.peaks[0].value > value }

// highest also reports whether the whole span has been seen.
func (w *window) highest(now time.Time, span time.Duration) (value float64, whole bool) {
	return w.peaks[0].value, now.Sub(w.since) >= span
}

// slotMeans adds up the looks of one slot.
type slotMeans struct {
	slot  shard.Slot
	count mean
	loads map[string]mean
}

type mean struct{ sum, looks float64 }

func (m mean) with(value float64) mean { return mean{m.sum + value, m.looks + 1} }

// value is below zero if there was no look.
func (m mean) value() float32 {
	if m.looks == 0 {
		return -1
	}
	return float32(m.sum / m.looks)
}

// add returns the record of the slot before, if this look is the first of another.
func (m *slotMeans) add(at Situation, now time.Time) (ended *shard.LoadRecord) {
	if slot := shard.SlotAt(now); slot != m.slot {
		if m.count.looks > 0 {
			ended = &shard.LoadRecord{Slot: m.slot, Count: m.count.value(), Signals: map[string]float32{}}
			for _, reading := range at.Readings {
				ended.Signals[reading.Name] = m.loads[reading.Name].value()
			}
		}
		*m = slotMeans{slot: slot, loads: map[string]mean{}}
	}

	m.count = m.count.with(float64(at.Count))
	for _, reading := range at.Readings {
		if reading.Known && reading.Problem == "" {
			m.loads[reading.Name] = m.loads[reading.Name].with(reading.Load)
		}
	}
	return ended
}
