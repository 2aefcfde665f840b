package structs

import "time"

// UsageWindow is how long CPU is measured for.
const UsageWindow = time.Second

// UsageQuery picks the tasks to measure.
type UsageQuery struct {
	// Indexes is empty for all that run.
	Indexes []int
}

// JobUsage is what a job's running tasks use now.
type JobUsage struct {
	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// Time is when the measuring ended.
	Time  time.Time   `json:"time"`
	Tasks []TaskUsage `json:"tasks"`
}

// TaskUsage sets what a task uses against what it asked for. It has either Used or Problem.
type TaskUsage struct {
	Index     int           `json:"index"`
	Run       RunID         `json:"run"`
	Machine   string        `json:"machine"`
	Resources TaskResources `json:"resources"`
	Used      *Usage        `json:"used,omitempty"`
	// Problem says why it could not be measured.
	Problem string `json:"problem,omitempty"`
}

// Usage is what all the processes of a task use.
type Usage struct {
	// CPU is the mean over the UsageWindow.
	CPU CPU `json:"cpu"`
	// PowerCap is the most CPU that it may use, while a power limit holds it back.
	PowerCap CPU `json:"power_cap,omitempty"`
	// Memory leaves out the cache of files that are not in active use, which the kernel drops first.
	Memory Bytes `json:"memory"`
	// Processes is how many it has.
	Processes int `json:"processes"`
	// Network, Disk and Stalls are left out where the machine cannot measure them. What is read from a disk is In.
	Network *Traffic `json:"network,omitempty"`
	Disk    *Traffic `json:"disk,omitempty"`
	Stalls  *Stalls  `json:"stalls,omitempty"`
}

// Traffic is in bytes a second.
type Traffic struct {
	// In is received or read, and Out sent or written.
	In  Bytes `json:"in"`
	Out Bytes `json:"out"`
}

// Total returns both directions together, or 0 for nil.
func (t *Traffic) Total() Bytes {
	if t == nil {
		return 0
	}
	return t.In + t.Out
}

// Stalls are the thousandths of the time in which some process of a task waited for each resource.
type Stalls struct {
	// CPU, Memory and IO are each from 0 to 1,000.
	CPU    int `json:"cpu"`
	Memory int `json:"memory"`
	IO     int `json:"io"`
}

// AlwaysStalled is the most that each of Stalls can be.
const AlwaysStalled = 1000

// Any returns s, or the zero value for nil.
func (s *Stalls) Any() Stalls {
	if s == nil {
		return Stalls{}
	}
	return *s
}
