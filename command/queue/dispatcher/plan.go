package dispatcher

import (
	"context"
	"time"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/command/queue/wire"
)

const (
	planInterval = 250 * time.Millisecond
	// restFactor keeps the forecasts of a large backlog to a small part of a core.
	restFactor = 30
	// recountInterval is how soon the dispatcher notices that somebody else has changed a job of workers.
	recountInterval = 10 * time.Second
)

// repeat calls step, and again after each pause that it returns, until ctx ends.
func repeat(ctx context.Context, step func() (pause time.Duration)) {
	for ctx.Err() == nil {
		select {
		case <-time.After(step()):
		case <-ctx.Done():
		}
	}
}

// tend does what is due by the clock: it gives up on workers, and takes back guaranteed shares.
func (d *dispatcher) tend() time.Duration {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	now := time.Now()
	for _, w := range d.workers {
		if w.link == nil && now.Sub(w.goneSince) >= returnWithin {
			d.lose(w, now)
		}
	}

	for _, p := range d.pools() {
		for _, victim := range p.Recall(now) {
			it, _ := d.items.Get(victim.ID)
			p.members[victim.Worker].send(wire.Order{Kill: new(it.attempt())})
			d.interrupt(it, "it made way for another user's guaranteed share", now)
		}
	}
	d.dispatch(now)
	return planInterval
}

// forecast holds the lock only to copy and to publish, and returns when the next is due.
func (d *dispatcher) forecast() time.Duration {
	d.forecasting.Lock()
	defer d.forecasting.Unlock()

	now, pools := time.Now(), d.pools()
	snapshots, supplies := make([]*decide.Snapshot, len(pools)), make([]decide.Supply, len(pools))
	d.mutex.Lock()
	for i, p := range pools {
		present, _, _ := p.Counts()
		snapshots[i], supplies[i] = p.Snapshot(now), p.scaler.Supply(present, now)
	}
	d.mutex.Unlock()

	forecasts := make([]*decide.Forecast, len(pools))
	for i := range pools {
		forecasts[i] = snapshots[i].Forecast(supplies[i])
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	var earlier *decide.Forecast
	for i, p := range pools {
		forecasts[i].Publish(earlier)
		p.forecast, earlier = forecasts[i], forecasts[i]
	}
	return min(max(planInterval, restFactor*time.Since(now)), recountInterval)
}
