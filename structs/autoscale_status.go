package structs

import (
	"strconv"
	"time"
)

// AutoscaleStatus is what the autoscaler has decided for a job.
type AutoscaleStatus struct {
	// Holding says why the count does not follow the load now, and HoldingSince from when.
	Holding      string    `json:"holding,omitempty"`
	HoldingSince time.Time `json:"holding_since,omitzero"`
	// Decisions are the newest changes of the count, oldest first.
	Decisions []ScaleDecision `json:"decisions,omitempty"`
}

// ScaleDecision is one change of a job's count by the autoscaler.
type ScaleDecision struct {
	// Time is when the count went From one size To another, and Reason why.
	Time   time.Time `json:"time"`
	From   int       `json:"from"`
	To     int       `json:"to"`
	Reason string    `json:"reason"`
}

// LoadHistory is an autoscaled job's last day, and what is expected of its next hours.
type LoadHistory struct {
	AutoscaleStatus

	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// StartUp is how far ahead it grows.
	StartUp Duration `json:"start_up"`
	// Counts has the mean count of each five minutes, and last the count of now.
	Counts  []LoadPoint `json:"counts"`
	Signals []Signal    `json:"signals"`
}

// Signal is one of the targets of an autoscaled job, with the whole job's load: in cores, in bytes, or in the metric's own unit.
type Signal struct {
	// Name is SignalCPU, SignalMemory or that of a metric.
	Name string `json:"name"`
	// PerTask is how much of the load one task should have.
	PerTask float64 `json:"per_task"`
	// Load is that of now. Without it, Problem says why it is not known.
	Load    *float64 `json:"load,omitempty"`
	Problem string   `json:"problem,omitempty"`
	// Past has the mean of each five minutes. Expected is empty until a pattern has been learned.
	Past     []LoadPoint `json:"past"`
	Expected []LoadPoint `json:"expected"`
}

// LoadPoint is the value of the five minutes from one time on.
type LoadPoint struct {
	// Time is the start of the five minutes, and Value their mean.
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
}

// FormatLoad returns a load of the named signal for people to read, such as "1.25 cores".
func FormatLoad(signal string, load float64) string {
	if signal == SignalMemory {
		return Bytes(load).String()
	}

	text := strconv.FormatFloat(load, 'f', 0, 64)
	if load < 100 {
		text = strconv.FormatFloat(load, 'g', 3, 64)
	}
	if signal == SignalCPU {
		text += " cores"
	}
	return text
}
