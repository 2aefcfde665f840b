package structs

import "time"

// UsagePeriod is the shortest span for which a job's usage is stored.
const UsagePeriod = 5 * time.Minute

// UsagePoint sums up what a job's tasks used in one span of time. Its means are for one task.
type UsagePoint struct {
	// Start is when the span begins.
	Start time.Time `json:"start"`
	// Seconds is how much of the span had any sample, and TaskSeconds is the sum of that over the tasks.
	Seconds     int64 `json:"seconds"`
	TaskSeconds int64 `json:"task_seconds"`

	// CPU is the mean, and PeakCPU that of the busiest task in its busiest five minutes.
	CPU     CPU `json:"cpu"`
	PeakCPU CPU `json:"peak_cpu"`
	// Memory is the mean, and PeakMemory the highest sample of any task.
	Memory     Bytes `json:"memory"`
	PeakMemory Bytes `json:"peak_memory"`
	// Network and Disk are the mean bytes a second, in and out together.
	Network Bytes  `json:"network"`
	Disk    Bytes  `json:"disk"`
	Stalls  Stalls `json:"stalls"`
}

// merged returns the point that covers both p and other. It begins when p does.
func (p UsagePoint) merged(other UsagePoint) UsagePoint {
	p.Seconds, p.TaskSeconds = p.Seconds+other.Seconds, p.TaskSeconds+other.TaskSeconds
	share := float64(other.TaskSeconds) / float64(max(1, p.TaskSeconds))

	p.CPU, p.PeakCPU = toward(p.CPU, other.CPU, share), max(p.PeakCPU, other.PeakCPU)
	p.Memory, p.PeakMemory = toward(p.Memory, other.Memory, share), max(p.PeakMemory, other.PeakMemory)
	p.Network, p.Disk = toward(p.Network, other.Network, share), toward(p.Disk, other.Disk, share)
	p.Stalls = Stalls{
		CPU:    toward(p.Stalls.CPU, other.Stalls.CPU, share),
		Memory: toward(p.Stalls.Memory, other.Stalls.Memory, share),
		IO:     toward(p.Stalls.IO, other.Stalls.IO, share),
	}
	return p
}

// toward adds only integers, so that no processor can fuse two roundings into one, and all replicas agree.
func toward[T ~int | ~int64](from, to T, share float64) T { return from + T(float64(to-from)*share) }

// UsageHistory is what a job has used, oldest first. A span with no sample has no point.
type UsageHistory struct {
	// Periods are the last 2 hours in steps of five minutes, Hours the last day, and Days the last 8, by UTC.
	Periods []UsagePoint `json:"periods"`
	Hours   []UsagePoint `json:"hours"`
	Days    []UsagePoint `json:"days"`
}

// With returns the history with one more point, which is not older than its others. It leaves h as it is.
func (h UsageHistory) With(point UsagePoint) UsageHistory {
	return UsageHistory{
		Periods: withPoint(h.Periods, point, UsagePeriod, 2*time.Hour),
		Hours:   withPoint(h.Hours, point, time.Hour, 24*time.Hour),
		Days:    withPoint(h.Days, point, 24*time.Hour, 8*24*time.Hour),
	}
}

func withPoint(points []UsagePoint, point UsagePoint, span, kept time.Duration) []UsagePoint {
	point.Start = point.Start.Truncate(span).UTC()
	for len(points) > 0 && point.Start.Sub(points[0].Start) >= kept {
		points = points[1:]
	}
	if last := len(points) - 1; last >= 0 && !point.Start.After(points[last].Start) {
		points, point = points[:last], points[last].merged(point)
	}
	return append(append(make([]UsagePoint, 0, len(points)+1), points...), point)
}
