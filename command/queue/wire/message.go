// Package wire is how a queue's workers and its dispatcher talk: the messages, and the connection that carries them.
// It must not know what either does with them.
package wire

import (
	"github.com/twine/twine/structs"
)

// Version rises when a message changes in a way that the other end cannot ignore.
const Version = 1

// The variables that `twine queue create` gives the jobs.
const (
	// SpecVariable has, as JSON, a structs.QueueSpec for the dispatcher, and Settings for a worker.
	SpecVariable = "QUEUE_SPEC"
	// KeyVariable has the secret by which the two know each other.
	KeyVariable = "QUEUE_KEY"
)

// The dispatcher's ports beside structs.QueuePort, and what it serves on the second.
const (
	WorkerPort  = "workers"
	ControlPort = "control"

	ControlPath = "/control"
	HealthPath  = "/health"
)

// Settings are all that a worker knows of its queue's spec, so that a change to the rest restarts none.
type Settings struct {
	Queue         structs.QueueID `json:"queue"`
	Opportunistic bool            `json:"opportunistic,omitempty"`
	CPU           structs.CPU     `json:"cpu"`
	Memory        structs.Bytes   `json:"memory"`
}

// Attempt is one start of one item.
type Attempt struct {
	Item   int `json:"item"`
	Number int `json:"number"`
}

// Hello is a worker's first Report on each connection.
type Hello struct {
	Settings

	Version int `json:"version"`
	// Process is new with each start of the worker.
	Process string `json:"process"`
	Index   int    `json:"index"`
	// Store is that of the last Welcome, if there was one.
	Store string `json:"store,omitempty"`
	// Holds are the attempts that run, and those whose end has not been acknowledged.
	Holds []Attempt `json:"holds,omitempty"`
	// Lacks says what its machine cannot do to confine items, if anything.
	Lacks   string `json:"lacks,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

// Report is a message from a worker. One with no field keeps the connection alive.
type Report struct {
	Hello *Hello `json:"hello,omitempty"`
	// Leaving says that it takes no more items.
	Leaving bool `json:"leaving,omitempty"`

	// Sequence numbers those with an Output or an Exit. Each is sent again on every connection until it is acknowledged.
	Sequence int     `json:"sequence,omitempty"`
	Attempt  Attempt `json:"attempt,omitzero"`
	Output   *Output `json:"output,omitempty"`
	Exit     *Exit   `json:"exit,omitempty"`
}

// Output is a chunk, and how many bytes of the attempt came before it.
type Output struct {
	structs.OutputChunk

	Offset int `json:"offset"`
}

// Exit is how an attempt ended. It also offers the attempt's room again, which is how a worker pulls its next item.
type Exit struct {
	// Code is nil if the program did not start.
	Code   *int   `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Cut counts the bytes of output that were over the limit.
	Cut int `json:"cut,omitempty"`
	// Interrupted says that the item is not to blame: the worker killed it, or could not set it up.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Order is a message from the dispatcher. One with no field keeps the connection alive.
type Order struct {
	Welcome *Welcome `json:"welcome,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Kill    *Attempt `json:"kill,omitempty"`
	// Stored acknowledges the reports up to that Sequence.
	Stored int `json:"stored,omitempty"`
}

// Welcome is the first Order. Items of another Store are other items, whatever their ids.
type Welcome struct {
	Store     string `json:"store"`
	MaxOutput int    `json:"max_output"`
}

// Start has a worker run an item.
type Start struct {
	Attempt

	Batch string           `json:"batch"`
	Spec  structs.ItemSpec `json:"spec"`
}
