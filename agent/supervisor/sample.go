package supervisor

import (
	"context"
	"time"

	"github.com/twine/twine/structs"
)

// Sample is what a run used at one moment.
type Sample struct {
	// At is on the BootClock.
	At time.Duration `json:"at_ns"`
	// CPUTime is a running total, which may fall when a process exits.
	CPUTime   time.Duration `json:"cpu_time_ns"`
	Memory    structs.Bytes `json:"memory"`
	Processes int           `json:"processes"`
	// CPUMax is the run's own limit, and Cap a lower one that is in force. Zero is none.
	CPUMax structs.CPU `json:"cpu_max,omitempty"`
	Cap    structs.CPU `json:"cap,omitempty"`
	// Throttled is a running total of the periods in which either held the run back.
	Throttled time.Duration `json:"throttled_ns,omitempty"`

	// Network, Disk and Stalled are running totals that only Measure gives, and only where the machine can.
	Network *structs.Traffic `json:"network,omitempty"`
	Disk    *structs.Traffic `json:"disk,omitempty"`
	Stalled *Stalled         `json:"stalled,omitempty"`
}

// Stalled is the time in which some process of a run waited for each resource.
type Stalled struct {
	CPU    time.Duration `json:"cpu_ns"`
	Memory time.Duration `json:"memory_ns"`
	IO     time.Duration `json:"io_ns"`
}

// Sample returns an entry for each key, which is nil unless the run is running or in an init step.
func (c *Client) Sample(ctx context.Context, keys []Key) ([]*Sample, error) {
	return c.sample(ctx, request{Sample: keys})
}

// Measure is Sample with the figures that cost more to read.
func (c *Client) Measure(ctx context.Context, keys []Key) ([]*Sample, error) {
	return c.sample(ctx, request{Sample: keys, Thorough: true})
}

func (c *Client) sample(ctx context.Context, asked request) ([]*Sample, error) {
	session, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}

	answer, err := session.call(ctx, asked)
	if err == nil && len(answer.Samples) != len(asked.Sample) {
		err = structs.Errorf(structs.CodeInternal, "the supervisor gave %d samples for %d runs", len(answer.Samples), len(asked.Sample))
	}
	return answer.Samples, err
}
