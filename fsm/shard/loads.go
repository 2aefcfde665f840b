package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Slot numbers the spans of structs.UsagePeriod since 1970.
type Slot int64

// Spans of time in slots. A load is kept for two weeks, which is what a weekly pattern needs to be put to the test.
const (
	SlotsInHour = Slot(time.Hour / structs.UsagePeriod)
	SlotsInDay  = 24 * SlotsInHour
	SlotsInWeek = 7 * SlotsInDay

	keptSlots = 2*SlotsInWeek + SlotsInDay
)

// SlotAt returns the slot that has the time.
func SlotAt(at time.Time) Slot { return Slot(at.Unix() / int64(structs.UsagePeriod.Seconds())) }

// Start returns when the slot begins.
func (s Slot) Start() time.Time {
	return time.Unix(int64(s)*int64(structs.UsagePeriod.Seconds()), 0).UTC()
}

// Series has a value for each slot up to Last. One that is below zero is not known.
type Series struct {
	Last   Slot      `codec:"last"`
	Values []float32 `codec:"values"`
}

// At returns the value of a slot.
func (s Series) At(slot Slot) (value float64, known bool) {
	at := len(s.Values) - 1 - int(s.Last-slot)
	if at < 0 || at >= len(s.Values) || s.Values[at] < 0 {
		return 0, false
	}
	return float64(s.Values[at]), true
}

// with returns the series with the value of a later slot, and at most so many in all.
func (s Series) with(slot Slot, value float32, most Slot) Series {
	if slot <= s.Last {
		return s
	}
	gap := int(slot - s.Last - 1)
	if gap >= int(most) {
		return Series{Last: slot, Values: []float32{value}}
	}
	kept := s.Values[max(0, len(s.Values)+gap+1-int(most)):]
	return Series{Last: slot, Values: slices.Concat(kept, slices.Repeat([]float32{-1}, gap), []float32{value})}
}

// Loads is the past of an autoscaled job, from which its patterns are learned. A stored one is never changed, only replaced.
type Loads struct {
	Job string `codec:"job"`
	// Signals has the mean load of each of its targets, by name, and Counts the mean of its count for the last day.
	Signals map[string]Series `codec:"signals,omitempty"`
	Counts  Series            `codec:"counts"`
}

var loadsTable = fsm.MapTable("loads",
	func(e *Entitlement) *fsm.Map[string, *Loads] { return &e.loads },
	func(loads *Loads) string { return loads.Job })

// Loads returns those of the named job, which are empty if none are stored.
func (a *Account) Loads(job string) Loads {
	if loads := a.loads.Get(job); loads != nil {
		return *loads
	}
	return Loads{Job: job}
}

// LoadRecord is the means of one slot. It names every signal that the job has, with -1 for one that was not known.
type LoadRecord struct {
	Job     structs.JobID      `codec:"job"`
	ID      uint64             `codec:"id"`
	Slot    Slot               `codec:"slot"`
	Count   float32            `codec:"count"`
	Signals map[string]float32 `codec:"signals"`
}

// With returns the loads with one more slot.
func (l Loads) With(record LoadRecord) Loads {
	signals := make(map[string]Series, len(record.Signals))
	for name, value := range record.Signals {
		signals[name] = l.Signals[name].with(record.Slot, value, keptSlots)
	}
	return Loads{Job: l.Job, Signals: signals, Counts: l.Counts.with(record.Slot, record.Count, SlotsInDay)}
}

// RecordLoads adds to the past of autoscaled jobs.
type RecordLoads struct {
	Jobs []LoadRecord `codec:"jobs"`
}

// Kind implements fsm.Command.
func (*RecordLoads) Kind() string { return "load.record" }

// Apply implements fsm.Command.
func (c *RecordLoads) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, record := range c.Jobs {
		if member, job := s.Job(record.Job); job != nil && job.ID == record.ID {
			tx := open.of(member.Name)
			tx.loads.Set(job.Name, new(tx.Loads(job.Name).With(record)))
			tx.changed(TopicSummary, job.Name)
		}
	}
	return nil, nil
}
