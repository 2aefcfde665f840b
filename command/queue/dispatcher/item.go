package dispatcher

import (
	"time"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	// maxTextBytes bounds the commands and variables of the items that have not ended, and again of those that have.
	maxTextBytes = 32 << 20
	// leastRemembered lets those who wait on a small queue still read how their items ended.
	leastRemembered = 10_000
)

// record is an item as it is stored.
type record struct {
	structs.Item

	// Process and Index are those of its worker, while it runs.
	Process string `json:"process,omitempty"`
	Index   int    `json:"index,omitempty"`
	// Key, KeyDigest and KeyCount are set in the first item of a submission.
	Key       string `json:"key,omitempty"`
	KeyDigest string `json:"key_digest,omitempty"`
	KeyCount  int    `json:"key_count,omitempty"`
	// Chunks is how many its output is stored in.
	Chunks int `json:"chunks,omitempty"`
}

type item struct {
	record

	batch *batch
	// live is set from when it is on disk until it has ended.
	live    *decide.Item
	changed signal
}

// signal wakes all who wait for the next change. The zero value has no waiter.
type signal struct{ next chan struct{} }

func (s *signal) await() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func (it *item) attempt() wire.Attempt { return wire.Attempt{Item: it.ID, Number: it.Attempts} }

func (it *item) view() structs.Item {
	shown := it.Item
	if it.live != nil && it.State == structs.ItemWaiting {
		shown.ExpectedStart = it.live.ExpectedStart.UTC()
	}
	return shown
}

// remember enters an item in every index and sum. Its batch's counts are stored, and so have it already.
func (d *dispatcher) remember(it *item) {
	d.items.Set(it.ID, it)
	d.counts.Add(it.State, 1)
	d.outputBytes += it.outputCost()
	it.batch.remembered++
	if it.Key != "" {
		d.keys[it.Key] = it
	}

	if it.State.Ended() {
		d.endedBytes += it.Spec.Size()
	} else {
		d.openBytes += it.Spec.Size()
		d.openOf[it.User]++
	}
}

// admit lets an item that is on disk compete for workers.
func (d *dispatcher) admit(it *item) {
	it.live = &decide.Item{
		ID: it.ID, User: it.User, Need: decide.Need(it.Spec.CPU, it.Spec.Memory), Priority: *it.Spec.Priority,
		Set: it.batch.openSet(), Kind: kindOf(&it.Spec), Hint: it.Spec.Estimate.Std(), Submitted: it.CreatedAt,
	}
	d.poolOf(it.Spec.Opportunistic).Add(it.live)
}

func (d *dispatcher) setState(it *item, state structs.ItemState) {
	for _, counts := range []*structs.ItemCounts{&d.counts, &it.batch.Items} {
		counts.Add(it.State, -1)
		counts.Add(state, 1)
	}
	if it.State = state; state != structs.ItemRunning {
		it.Process, it.Index = "", 0
	}
	d.touch(it)
}

// touch has an item stored with the next commit, together with its batch.
func (d *dispatcher) touch(it *item) {
	pending := d.journal.change()
	pending.items[it.ID], pending.batches[it.Batch] = it, it.batch
	it.changed.fire()
}

// begin records an attempt of an item that its pool has placed on the worker.
func (d *dispatcher) begin(it *item, w *worker, number int) {
	d.dropOutput(it)
	it.Attempts, it.StartedAt, it.ExitCode = number, it.live.Started.UTC(), nil
	it.Process, it.Index, it.Worker = w.process, w.Index, w.name
	d.setState(it, structs.ItemRunning)
}

// requeue has a running item wait again.
func (d *dispatcher) requeue(it *item, reason string) {
	d.poolOf(it.Spec.Opportunistic).Requeue(it.live)
	it.Reason = reason
	d.setState(it, structs.ItemWaiting)
}

func (d *dispatcher) end(it *item, state structs.ItemState, reason string, now time.Time) {
	if it.live != nil {
		d.poolOf(it.Spec.Opportunistic).Remove(it.live)
	}
	it.live, it.Reason, it.EndedAt = nil, reason, now.UTC()
	d.setState(it, state)

	size := it.Spec.Size()
	d.openBytes, d.endedBytes, d.ended = d.openBytes-size, d.endedBytes+size, append(d.ended, it)
	if d.openOf[it.User]--; d.openOf[it.User] == 0 {
		delete(d.openOf, it.User)
	}
	if it.batch.Items.Open() == 0 {
		it.batch.close(now)
	}

	for len(d.ended) > max(d.spec.MaxItems, leastRemembered) || d.endedBytes > maxTextBytes {
		d.forgetOldest()
	}
}

// forgetOldest drops the item that ended first, and its batch with the last of its items.
func (d *dispatcher) forgetOldest() {
	it := d.ended[0]
	d.ended[0], d.ended, d.bare = nil, d.ended[1:], max(0, d.bare-1)

	d.dropOutput(it)
	d.items.Delete(it.ID)
	d.counts.Add(it.State, -1)
	d.endedBytes -= it.Spec.Size()
	delete(d.keys, it.Key)

	pending := d.journal.change()
	pending.items[it.ID] = nil
	if it.batch.remembered--; it.batch.remembered == 0 {
		delete(d.batches, it.Batch)
		pending.batches[it.Batch] = nil
	}
}
