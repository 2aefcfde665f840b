package structs

import "time"

// QueueSummary is a queue's row in a list. It comes from its jobs, so the dispatcher need not run.
type QueueSummary struct {
	QueueID

	// Dispatcher is the state of that job.
	Dispatcher JobState `json:"dispatcher"`
	// Workers and Opportunistic count those that run.
	Workers       int       `json:"workers"`
	Opportunistic int       `json:"opportunistic"`
	CreatedAt     time.Time `json:"created_at"`
}

// ItemCounts counts items by state.
type ItemCounts struct {
	// Waiting, Running, Succeeded, Failed and Cancelled count the items in that state.
	Waiting   int `json:"waiting"`
	Running   int `json:"running"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// Add changes the count of one state.
func (c *ItemCounts) Add(state ItemState, change int) {
	switch state {
	case ItemWaiting:
		c.Waiting += change
	case ItemRunning:
		c.Running += change
	case ItemSucceeded:
		c.Succeeded += change
	case ItemFailed:
		c.Failed += change
	case ItemCancelled:
		c.Cancelled += change
	}
}

// Open counts those that have not ended.
func (c *ItemCounts) Open() int { return c.Waiting + c.Running }

// Batch is a set of one user's items.
type Batch struct {
	Name string `json:"name"`
	// User is whom its items count against.
	User  string     `json:"user"`
	Items ItemCounts `json:"items"`

	CreatedAt time.Time `json:"created_at"`
	// Deadline is when it should have ended, if it was given one.
	Deadline time.Time `json:"deadline,omitzero"`
	// EndedAt is set while all its items have ended.
	EndedAt time.Time `json:"ended_at,omitzero"`

	// ExpectedStart and ExpectedEnd are forecasts: when the first of its waiting items starts, and when its last item ends.
	ExpectedStart time.Time `json:"expected_start,omitzero"`
	ExpectedEnd   time.Time `json:"expected_end,omitzero"`
	// Late says why it will miss its deadline, or that it has.
	Late string `json:"late,omitempty"`
}

// QueueStatus is what a dispatcher says of its queue.
type QueueStatus struct {
	Spec QueueSpec `json:"spec"`
	// Items counts those that are remembered.
	Items ItemCounts `json:"items"`
	// Pools has that of the guaranteed items and, if the queue takes any, that of the opportunistic ones.
	Pools []QueuePool `json:"pools,omitempty"`
	// Batches has up to 100 of those that have not ended: first those with a deadline, then the oldest.
	Batches  []Batch  `json:"batches,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// QueuePool is the workers of one job, and the items that are for them.
type QueuePool struct {
	Job string `json:"job"`
	// Opportunistic says that its workers run on reclaimed resources.
	Opportunistic bool `json:"opportunistic,omitempty"`
	// Workers counts those that take items, and Wanted those that the job has been scaled to.
	Workers int `json:"workers"`
	Wanted  int `json:"wanted"`
	// Waiting and Running count its items.
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	// ExpectedWait is how long it will be until all that wait have started. It is absent if no worker is to be had.
	ExpectedWait *Duration `json:"expected_wait,omitempty"`
	// Users are those with items, under the policy QueueFair.
	Users []QueueUser `json:"users,omitempty"`
}

// QueueUser is one user's part of a pool.
type QueueUser struct {
	Name string `json:"name"`
	QueueShare

	// Waiting and Running count the user's items in the pool.
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	// DominantShare is its larger part of the pool's CPU and memory, from 0 to 1.
	DominantShare float64 `json:"dominant_share"`
}
