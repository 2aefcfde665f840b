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

// Scrapes are all the metrics that an agent is to add to its reports. They follow the first report on a stream, and each change.
type Scrapes struct {
	List []Scrape `codec:"list,omitempty"`
}

// Scrape is a metric that a run exposes on the port with the number.
type Scrape struct {
	TaskRun

	Port   int            `codec:"port"`
	Metric structs.Metric `codec:"metric"`
}
