package structs

// The limits of a job's metrics.
const (
	MaxMetrics     = 4
	MaxMetricValue = 1e15
)

// CredibleMetric reports whether a value can be a load. NaN cannot.
func CredibleMetric(value float64) bool { return value >= 0 && value <= MaxMetricValue }
