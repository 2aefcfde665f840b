package dispatcher

import (
	"cmp"
	"context"
	"time"

	"github.com/twine/twine/structs"
)

// pageBytes is about the most text in one page of items.
const pageBytes = 2 << 20

// answer does what a call asks.
func (d *dispatcher) answer(ctx context.Context, call *structs.QueueCall) (answer structs.QueueAnswer) {
	var err error
	switch {
	case call.Submit != nil:
		answer.Submitted, err = d.submit(ctx, call)
	case call.Cancel != nil:
		answer.Cancelled, err = d.cancel(ctx, call)
	case call.Batch != nil:
		answer.Batch, err = d.awaitBatch(ctx, *call.Batch, call.Wait)
	case call.List != nil:
		answer.Items, answer.More = d.list(call.List, call.After, call.Limit)
	case call.Item != nil && call.Output != nil:
		answer.Output, err = d.readOutput(ctx, call)
	case call.Item != nil:
		answer.Item, err = d.awaitItem(ctx, *call.Item, call.Wait, func(it *item) bool { return it.State.Ended() })
	default:
		answer.Status = d.status()
	}

	if err != nil {
		return structs.QueueAnswer{Error: structs.AsError(err)}
	}
	return answer
}

func (d *dispatcher) find(id int) (*item, error) {
	switch it, known := d.items.Get(id); {
	case known:
		return it, nil
	case id >= 1 && id <= d.lastID:
		return nil, structs.Errorf(structs.CodeNotFound, "item %d of queue %s has ended, and is no longer remembered", id, d.spec.QueueID)
	}
	return nil, structs.Errorf(structs.CodeNotFound, "queue %s has no item %d", d.spec.QueueID, id)
}

func (d *dispatcher) findBatch(name string) (*batch, error) {
	if b := d.batches[name]; b != nil {
		return b, nil
	}
	return nil, structs.Errorf(structs.CodeNotFound, "queue %s has no batch %s, or no longer remembers it", d.spec.QueueID, name)
}

// await calls look under the lock, and again at each change that it names, until it names none or the wait is over.
// What it has seen is then made durable, so that no restart takes back what a caller was told.
func (d *dispatcher) await(ctx context.Context, wait structs.Duration, look func() *signal) error {
	waiting, cancel := context.WithTimeout(ctx, wait.Std())
	defer cancel()

	for {
		d.mutex.Lock()
		next := look()
		if next == nil || waiting.Err() != nil {
			d.mutex.Unlock()
			return d.sync(ctx)
		}
		changed := next.await()
		d.mutex.Unlock()

		select {
		case <-changed:
		case <-waiting.Done():
		}
	}
}

func (d *dispatcher) awaitItem(ctx context.Context, id int, wait structs.Duration, enough func(*item) bool) (shown structs.Item, _ error) {
	var missing error
	err := d.await(ctx, wait, func() *signal {
		var it *item
		if it, missing = d.find(id); missing != nil {
			return nil
		}
		if shown = it.view(); enough(it) {
			return nil
		}
		return &it.changed
	})
	return shown, cmp.Or(missing, err)
}

func (d *dispatcher) awaitBatch(ctx context.Context, name string, wait structs.Duration) (shown structs.Batch, _ error) {
	var missing error
	err := d.await(ctx, wait, func() *signal {
		var b *batch
		if b, missing = d.findBatch(name); missing != nil {
			return nil
		}
		if shown = b.view(time.Now()); b.Items.Open() == 0 {
			return nil
		}
		return &b.ended
	})
	return shown, cmp.Or(missing, err)
}

func (d *dispatcher) list(query *structs.ItemQuery, after, limit int) (items []structs.Item, more bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	bytes := 0
	visit := func(id int, it *item) bool {
		other := query.Batch != "" && query.Batch != it.Batch || query.User != "" && query.User != it.User
		if id == after || other || query.State != "" && query.State != it.State {
			return true
		}
		if more = len(items) >= limit || bytes > pageBytes; !more {
			items, bytes = append(items, it.view()), bytes+it.Spec.Size()
		}
		return !more
	}

	if query.Newest {
		d.items.Descend(cmp.Or(after, d.lastID), visit)
	} else {
		d.items.Ascend(after, visit)
	}
	return items, more
}
