package dispatcher

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// dispatch starts all that can start.
func (d *dispatcher) dispatch(now time.Time) {
	for _, p := range d.pools() {
		for _, placed := range p.Dispatch(now) {
			it, _ := d.items.Get(placed.ID)
			w := p.members[placed.Worker]
			if it.Attempts == 0 {
				d.metrics.waits.Observe(now.Sub(it.CreatedAt).Seconds())
			}

			d.begin(it, w, it.Attempts+1)
			w.send(wire.Order{Start: &wire.Start{Attempt: it.attempt(), Batch: it.Batch, Spec: it.Spec}})
		}
	}
}

// take acts on a worker's report, and returns how much output waits for the disk.
func (d *dispatcher) take(w *worker, from *link, report *wire.Report) (backlog int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	if w.link != from {
		return 0
	}
	if report.Leaving {
		w.leaving = true
		w.updateOpen()
	}
	if report.Sequence == 0 {
		return 0
	}

	// A report of an attempt that has been given up, or a repeated one, is only acknowledged.
	switch it, _ := d.items.Get(report.Attempt.Item); {
	case it == nil || it.Process != w.process || it.attempt() != report.Attempt:
	case report.Output != nil:
		d.keepOutput(it, report.Output)
	case report.Exit != nil:
		now := time.Now()
		d.finish(it, report.Exit, now)
		d.dispatch(now)
	}

	pending := d.journal.change()
	pending.reported[w] = report.Sequence
	return pending.outputBytes
}

func (d *dispatcher) finish(it *item, exit *wire.Exit, now time.Time) {
	it.OutputCut += structs.Bytes(exit.Cut)
	if exit.Interrupted {
		d.interrupt(it, exit.Reason, now)
		return
	}

	succeeded := exit.Code != nil && *exit.Code == 0 && exit.Reason == ""
	d.estimates.Learn(it.live.Set, it.live.Kind, now.Sub(it.live.Started), succeeded)
	if it.ExitCode = exit.Code; succeeded {
		d.metrics.succeeded.Inc()
		d.end(it, structs.ItemSucceeded, "", now)
		return
	}

	d.metrics.failed.Inc()
	if it.Failures++; it.Failures > it.Spec.Retries {
		d.end(it, structs.ItemFailed, exit.Reason, now)
	} else {
		d.requeue(it, cmp.Or(exit.Reason, "it failed"))
	}
}

// interrupt ends an attempt that failed through no fault of its own. It still counts, since an item may be what kills its workers.
func (d *dispatcher) interrupt(it *item, reason string, now time.Time) {
	most := structs.MaxItemLosses
	if it.Spec.Opportunistic {
		most = structs.MaxOpportunisticLosses
	}

	d.metrics.lost.Inc()
	if it.Losses++; it.Losses >= most {
		d.end(it, structs.ItemFailed, fmt.Sprintf("it was interrupted %d times; the last time, %s", it.Losses, reason), now)
	} else {
		d.requeue(it, reason)
	}
}
