package dispatcher

import (
	"context"
	"fmt"
	"time"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// lazyCommit is how long changes that nobody waits for are gathered. Their workers keep them until then.
const lazyCommit = 50 * time.Millisecond

// changes are those of one commit. A nil item or batch is deleted.
type changes struct {
	items       map[int]*item
	batches     map[string]*batch
	output      []outputChange
	outputBytes int

	// submitted may start only afterwards, so that no worker ever runs an id which a restart could give out again.
	submitted []*item
	// reported has the last report of each worker that this commit covers.
	reported map[*worker]int
	stored   chan struct{}
}

// journal gathers changes while the commit before them is written, so that many share one sync.
type journal struct {
	// Each of these is nil when there is none.
	pending, writing *changes
	changed, urged   chan struct{}
}

func newJournal() journal {
	return journal{changed: make(chan struct{}, 1), urged: make(chan struct{}, 1)}
}

func nudge(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (j *journal) change() *changes {
	if j.pending == nil {
		j.pending = &changes{items: map[int]*item{}, batches: map[string]*batch{}, reported: map[*worker]int{}, stored: make(chan struct{})}
		nudge(j.changed)
	}
	return j.pending
}

// sync returns once all that had changed when it was called is on disk. It is called without the lock.
func (d *dispatcher) sync(ctx context.Context) error {
	d.mutex.Lock()
	last := d.journal.writing
	if d.journal.pending != nil {
		last = d.journal.pending
		nudge(d.journal.urged)
	}
	d.mutex.Unlock()

	if last == nil {
		return nil
	}
	select {
	case <-last.stored:
		return nil
	case <-ctx.Done():
		return structs.Errorf(structs.CodeUnavailable, "the dispatcher of queue %s is stopping, or its disk is slow", d.spec.QueueID)
	}
}

// keepJournal ends with the first write that fails: memory is then ahead of the disk, and only a restart makes them agree.
func (d *dispatcher) keepJournal(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case <-d.journal.changed:
		case <-ctx.Done():
		}
		select {
		case <-d.journal.urged:
		case <-time.After(lazyCommit):
		case <-ctx.Done():
		}

		if err := d.commit(); err != nil {
			return fmt.Errorf("write to the queue's volume: %w", err)
		}
	}
	return nil
}

func (d *dispatcher) commit() error {
	taken, update := d.takeChanges()
	if taken == nil {
		return nil
	}

	began := time.Now()
	if err := d.store.write(update); err != nil {
		return err
	}
	d.metrics.commits.Observe(time.Since(began).Seconds())

	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, it := range taken.submitted {
		if !it.State.Ended() {
			d.admit(it)
		}
	}
	d.dispatch(time.Now())

	for w, sequence := range taken.reported {
		w.send(wire.Order{Stored: sequence})
	}
	d.journal.writing = nil
	close(taken.stored)
	return nil
}

// takeChanges copies what is pending, so that it can be encoded without the lock.
func (d *dispatcher) takeChanges() (*changes, update) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	taken := d.journal.pending
	if taken == nil {
		return nil, update{}
	}
	d.journal.pending, d.journal.writing = nil, taken

	copied := update{lastID: d.lastID, output: taken.output, items: map[int]*record{}, batches: map[string]*structs.Batch{}}
	for id, it := range taken.items {
		if copied.items[id] = nil; it != nil {
			copied.items[id] = new(it.record)
		}
	}
	for name, b := range taken.batches {
		if copied.batches[name] = nil; b != nil {
			copied.batches[name] = new(b.Batch)
		}
	}
	return taken, copied
}
