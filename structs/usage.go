package structs

import "time"

// UsageWindow is how long CPU is measured for.
const UsageWindow = time.Second

// JobUsage is what a job's running tasks use now.
type JobUsage struct {
	Name        string      `json:"name"`
	Entitlement string      `json:"entitlement"`
	Time        time.Time   `json:"time"`
	Tasks       []TaskUsage `json:"tasks"`
}

// TaskUsage sets what a task uses against what it asked for. It has either Used or Problem.
type TaskUsage struct {
	Index     int           `json:"index"`
	Run       RunID         `json:"run"`
	Machine   string        `json:"machine"`
	Resources TaskResources `json:"resources"`
	Used      *Usage        `json:"used,omitempty"`
	Problem   string        `json:"problem,omitempty"`
}

// Usage is what all the processes of a task use.
type Usage struct {
	// CPU is the mean over the UsageWindow.
	CPU CPU `json:"cpu"`
	// Memory leaves out the cache of files that are not in active use, which the kernel drops first.
	Memory    Bytes `json:"memory"`
	Processes int   `json:"processes"`
}
