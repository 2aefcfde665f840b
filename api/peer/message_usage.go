package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// UsageInterval is how often an agent that has runs reports what they use.
const UsageInterval = 5 * time.Second

// UsageReport is what a machine's runs have used since the report before. It is never logged, and may be lost.
type UsageReport struct {
	Machine string     `codec:"machine"`
	Runs    []RunUsage `codec:"runs,omitempty"`
}

// RunUsage is one run's sample.
type RunUsage struct {
	TaskRun

	Used structs.Usage `codec:"used"`
	// Metrics has the value of each Scrape that worked, by its name, and MetricProblem says why the first of the others did not.
	Metrics       map[string]float64 `codec:"metrics,omitempty"`
	MetricProblem string             `codec:"metric_problem,omitempty"`
}
