package structs

import "time"

// Event is something that happened in the cluster.
type Event struct {
	// Cursor resumes a read after this event. It is opaque.
	Cursor string `json:"cursor,omitempty"`
	// Time is when it happened.
	Time time.Time `json:"time"`
	// Type is "NOUN.VERB", such as "task.failed". It is stable; Message is not.
	Type    string `json:"type"`
	Message string `json:"message"`

	// Entitlement, Job, Index, Machine and Server name what it is about, as far as they apply.
	Entitlement string `json:"entitlement,omitempty"`
	Job         string `json:"job,omitempty"`
	Index       *int   `json:"index,omitempty"`
	Machine     string `json:"machine,omitempty"`
	Server      string `json:"server,omitempty"`
}

// EventQuery picks events. Empty fields match all.
type EventQuery struct {
	// After is the Cursor of the last event that the reader has.
	After       string
	Entitlement string
	Job         string
	Machine     string
	// Type is a whole type, or a noun such as "task".
	Type string
	// Tail, without After, starts so many events before the newest. Nil means all that are kept.
	Tail *int
	// Follow goes on with new events.
	Follow bool
}
