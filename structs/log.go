package structs

import "time"

// LogLine is one line that a task wrote, or a note about its logs.
type LogLine struct {
	Index int   `json:"index"`
	Run   RunID `json:"run,omitzero"`
	// Time is when the line was written, by its machine's clock.
	Time time.Time `json:"time,omitzero"`
	// Stream is "stdout" or "stderr".
	Stream string `json:"stream,omitempty"`
	// Text has no line ending.
	Text string `json:"text"`
	// Partial says that the line goes on in the next LogLine of this run and stream.
	Partial bool `json:"partial,omitempty"`
	// Problem, in place of Text, says why this task's logs cannot be read.
	Problem string `json:"problem,omitempty"`
}

// LogQuery picks the logs of a job.
type LogQuery struct {
	// Indexes are the tasks to read. Empty means all.
	Indexes []int
	// Previous reads the run before the current one.
	Previous bool
	// Follow goes on with new lines, and with later runs.
	Follow bool
	// Tail is how many past lines to give for each task. Nil means all that are kept.
	Tail *int
}
