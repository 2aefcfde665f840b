package structs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// The defaults and limits of a queue's items.
const (
	DefaultItemCPU       = Core / 4
	DefaultItemMemory    = DefaultMemory
	DefaultItemTimeLimit = Duration(time.Hour)

	// maxItemTimeLimit is below DefaultDelayCeiling, so that a worker can see its items out before it is stopped.
	maxItemTimeLimit = Duration(23 * time.Hour)
	MaxItemRetries   = 100
	// MaxItemLosses is how often an item may go down with its worker. Opportunistic ones are expected to.
	MaxItemLosses          = 10
	MaxOpportunisticLosses = 100
	// MaxItemBytes bounds an item's command and variables together.
	MaxItemBytes       = 64 << 10
	MaxItemsPerRequest = 10_000
	maxItemKindBytes   = 128
	// MaxQueueWait is the longest that one read of a queue blocks.
	MaxQueueWait = time.Minute
)

// ItemSpec is one command for a queue to run.
type ItemSpec struct {
	// Command runs with no shell and no input, in an empty directory.
	Command []string `json:"command"`
	// Env has variables for the command.
	Env map[string]string `json:"env,omitempty"`
	// CPU is a guaranteed share, and Memory a hard limit.
	CPU    CPU   `json:"cpu,omitempty"`
	Memory Bytes `json:"memory,omitempty"`
	// TimeLimit ends an attempt as a failure.
	TimeLimit Duration `json:"time_limit,omitempty"`
	// Retries is how often it is run again after it has failed by itself.
	Retries int `json:"retries,omitempty"`
	// Priority is from 0 to 100. Higher goes first.
	Priority *int `json:"priority,omitempty"`
	// Opportunistic has it run on reclaimed resources, where it may be suspended or evicted.
	Opportunistic bool `json:"opportunistic,omitempty"`
	// Kind groups the items that take about as long. Without it, the program does.
	Kind string `json:"kind,omitempty"`
	// Estimate is how long it is taken to last until one of its batch and kind has exited.
	Estimate Duration `json:"estimate,omitempty"`
}

// WithDefaults returns the spec with each unset field filled in, within what one of the queue's workers offers.
func (s ItemSpec) WithDefaults(queue *QueueSpec) ItemSpec {
	s.CPU = cmp.Or(s.CPU, min(DefaultItemCPU, queue.WorkerCPU))
	s.Memory = cmp.Or(s.Memory, min(DefaultItemMemory, queue.WorkerMemory))
	s.TimeLimit = cmp.Or(s.TimeLimit, DefaultItemTimeLimit)
	s.Priority = cmp.Or(s.Priority, new(DefaultPriority))
	return s
}

// Size is about the memory that its text takes.
func (s *ItemSpec) Size() (bytes int) {
	const perString = 16
	for _, word := range s.Command {
		bytes += perString + len(word)
	}
	for name, value := range s.Env {
		bytes += 2*perString + len(name) + len(value)
	}
	return bytes + len(s.Kind)
}

// Validate checks what does not depend on the queue.
func (s *ItemSpec) Validate() error {
	var p problems
	if len(s.Command) == 0 || s.Command[0] == "" {
		p.invalid("command", "is empty; it must name a program")
	}
	if p.fits("command", s.Size(), MaxItemBytes, "bytes, with env") {
		s.validateText(&p)
	}

	checkRange(&p, "cpu", s.CPU, 0, MaxCPU)
	p.checkSize("memory", cmp.Or(s.Memory, MinMemory), MinMemory, MaxMemory)
	checkRange(&p, "time_limit", s.TimeLimit, 0, maxItemTimeLimit)
	checkRange(&p, "estimate", s.Estimate, 0, maxItemTimeLimit)
	checkRange(&p, "retries", s.Retries, 0, MaxItemRetries)
	if s.Priority != nil {
		checkRange(&p, "priority", *s.Priority, 0, MaxPriority)
	}
	p.fits("kind", len(s.Kind), maxItemKindBytes, "bytes")
	return p.first()
}

// validateText repeats none of it, since it may hold a password.
func (s *ItemSpec) validateText(p *problems) {
	unusable := func(text string) bool { return strings.ContainsRune(text, 0) || !utf8.ValidString(text) }
	if at := slices.IndexFunc(s.Command, unusable); at >= 0 {
		p.invalid(fmt.Sprintf("command[%d]", at), "has a NUL character, or is not UTF-8")
	}
	if len(s.Env) == 0 {
		return
	}

	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		switch {
		case !envNamePattern.MatchString(name):
			p.invalid("env", `has the name %s; a name is 1 to 256 ASCII characters, with no "=" or space`, quote(name))
		case strings.HasPrefix(name, "TWINE_"):
			p.invalid("env."+name, "cannot be set: names that start with TWINE_ are reserved")
		case unusable(s.Env[name]):
			p.invalid("env."+name, "has a NUL character, or is not UTF-8")
		}
	}
}

// ItemState says how far an item has come.
type ItemState string

// The item states.
const (
	ItemWaiting   ItemState = "waiting"
	ItemRunning   ItemState = "running"
	ItemSucceeded ItemState = "succeeded"
	ItemFailed    ItemState = "failed"
	ItemCancelled ItemState = "cancelled"
)

// ItemStates returns them all.
func ItemStates() []ItemState {
	return []ItemState{ItemWaiting, ItemRunning, ItemSucceeded, ItemFailed, ItemCancelled}
}

// Ended reports whether the state is final.
func (s ItemState) Ended() bool { return s != ItemWaiting && s != ItemRunning }

// Item is a command that a queue has acknowledged.
type Item struct {
	// ID rises with each item of the queue, from 1.
	ID int `json:"id"`
	// Batch is the name of its batch, and User whom it counts against.
	Batch string    `json:"batch"`
	User  string    `json:"user"`
	State ItemState `json:"state"`
	Spec  ItemSpec  `json:"spec"`

	// Attempts counts its starts. Of those, Failures ended by its own fault, and Losses with their worker.
	Attempts int `json:"attempts"`
	Failures int `json:"failures,omitempty"`
	Losses   int `json:"losses,omitempty"`
	// Worker is the task of its newest attempt, as "JOB[INDEX]".
	Worker string `json:"worker,omitempty"`
	// ExitCode is that of the newest attempt, or 128 plus its signal. It is null if there is none.
	ExitCode *int `json:"exit_code"`
	// Reason says why it failed or was run again, where an exit code does not.
	Reason string `json:"reason,omitempty"`
	// Output is how much of the newest attempt's is kept, and OutputCut how much more there was.
	Output    Bytes `json:"output,omitempty"`
	OutputCut Bytes `json:"output_cut,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// ExpectedStart is a forecast, for an item that waits.
	ExpectedStart time.Time `json:"expected_start,omitzero"`
}

// SubmitItemsRequest adds items to a queue, all or none.
type SubmitItemsRequest struct {
	Items []ItemSpec `json:"items"`
	// Batch names the set that they join. Without it they are a new one.
	Batch string `json:"batch,omitempty"`
	// Deadline is how long from now a new batch has to end.
	Deadline Duration `json:"deadline,omitempty"`
}

// Validate checks what does not depend on the queue.
func (r *SubmitItemsRequest) Validate() error {
	var p problems
	if len(r.Items) == 0 {
		p.invalid("items", `is empty; send {"items": [{"command": ["PROGRAM", ...]}, ...]}`)
	}
	p.fits("items", len(r.Items), MaxItemsPerRequest, "entries")
	if r.Batch != "" {
		p.add("batch", ValidateName("batch", r.Batch))
	}
	checkRange(&p, "deadline", r.Deadline, 0, MaxDuration)

	for i := 0; i < len(r.Items) && len(p) == 0; i++ {
		if err := AsError(r.Items[i].Validate()); err != nil {
			p.add(fmt.Sprintf("items[%d].%s", i, err.Field), fmt.Errorf("items[%d]: %w", i, err))
		}
	}
	return p.first()
}

// SubmitItemsResponse says that the items are on disk. They have the Count ids from First on, in the request's order.
type SubmitItemsResponse struct {
	// First is the id of the first item, and Count how many there are.
	First int   `json:"first"`
	Count int   `json:"count"`
	Batch Batch `json:"batch"`
}

// ItemQuery picks items. A field that is empty picks all.
type ItemQuery struct {
	Batch string    `json:"batch,omitempty"`
	User  string    `json:"user,omitempty"`
	State ItemState `json:"state,omitempty"`
	// Newest lists them from the highest id down.
	Newest bool `json:"newest,omitempty"`
}

// CancelItemsRequest has exactly one of its fields. Items that have ended stay as they are.
type CancelItemsRequest struct {
	// IDs names items, Batch takes those of one batch, and All takes every one.
	IDs   []int  `json:"ids,omitempty"`
	Batch string `json:"batch,omitempty"`
	All   bool   `json:"all,omitempty"`
}

// Validate checks the request on its own.
func (r *CancelItemsRequest) Validate() error {
	var p problems
	if (len(r.IDs) > 0 || r.Batch != "") == r.All || len(r.IDs) > 0 && r.Batch != "" {
		p.invalid("ids", "or batch or all must be given, and only one of them")
	}
	if r.Batch != "" {
		p.add("batch", ValidateName("batch", r.Batch))
	}
	p.fits("ids", len(r.IDs), MaxItemsPerRequest, "entries")
	return p.first()
}

// CancelItemsResponse counts the items that had not ended.
type CancelItemsResponse struct {
	// Cancelled is how many the request has ended.
	Cancelled int `json:"cancelled"`
}

// OutputPosition is how far a reader of an item's output has come. The zero value is the start.
type OutputPosition struct {
	// Attempt is the one being read, and Offset how far into its output.
	Attempt int `json:"attempt"`
	Offset  int `json:"offset"`
}

// ItemOutput is a piece of the output of an item's newest attempt. For a reader that was in an earlier one it begins anew.
type ItemOutput struct {
	Item   Item          `json:"item"`
	Chunks []OutputChunk `json:"chunks,omitempty"`
	// Next is where to go on, unless Done says that the item has ended and that this is the last piece.
	Next OutputPosition `json:"next"`
	Done bool           `json:"done"`
}

// OutputChunk is bytes that an item wrote to one of its two streams.
type OutputChunk struct {
	// Stderr says that the Data went to standard error, and not to standard output.
	Stderr bool   `json:"stderr,omitempty"`
	Data   []byte `json:"data"`
}
