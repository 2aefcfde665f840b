package dispatcher

import (
	"context"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	planInterval = 250 * time.Millisecond
	// restFactor keeps the forecasts of a large backlog to a small part of a core.
	restFactor = 30
	// recountInterval is how soon the dispatcher notices that somebody else has changed a job of workers.
	recountInterval = 10 * time.Second
)

// cluster is what the dispatcher needs of an api.Client.
type cluster interface {
	JobStatus(ctx context.Context, id structs.JobID, options api.ReadOptions) (structs.JobStatus, api.Meta, error)
	ScaleJob(ctx context.Context, id structs.JobID, request structs.ScaleJobRequest, options api.WriteOptions) (structs.JobChange, error)
	ControlKeys(ctx context.Context, options api.ReadOptions) (structs.ControlKeys, api.Meta, error)
}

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

// keepScaled has a loop of its own, so that items go on while no server answers.
func (d *dispatcher) keepScaled(ctx context.Context, client cluster, p *pool) {
	var counted time.Time
	repeat(ctx, func() time.Duration {
		var err error
		if time.Since(counted) >= recountInterval {
			if err = d.recount(ctx, client, p); err == nil {
				counted = time.Now()
			}
		}
		if err == nil {
			err = d.scale(ctx, client, p)
		}

		d.mutex.Lock()
		defer d.mutex.Unlock()
		if p.trouble = ""; err == nil {
			return planInterval
		}
		p.trouble = err.Error()
		return 4 * planInterval
	})
}

func (d *dispatcher) recount(ctx context.Context, client cluster, p *pool) error {
	job, _, err := client.JobStatus(ctx, p.job, api.ReadOptions{Limit: 1})
	if err != nil {
		return err
	}
	if job.State == structs.JobStopping || job.State == structs.JobStopped {
		return structs.Errorf(structs.CodeConflict, "it has been stopped; `twine queue create` starts it again")
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	p.scaler.Asked = job.Count
	return nil
}

func (d *dispatcher) scale(ctx context.Context, client cluster, p *pool) error {
	d.mutex.Lock()
	asked, wanted := p.scaler.Asked, p.scaler.Asked
	if p.forecast != nil {
		wanted = p.scaler.Want(p.forecast.Needed, time.Now())
	}
	d.mutex.Unlock()
	if wanted == asked {
		return nil
	}

	// To scale a job that has just been stopped would start it again.
	if err := d.recount(ctx, client, p); err != nil {
		return err
	}
	if _, err := client.ScaleJob(ctx, p.job, structs.ScaleJobRequest{Count: new(wanted)}, api.WriteOptions{}); err != nil {
		return err
	}
	d.logger.Info("scaled the workers", "job", p.job.Name, "from", asked, "to", wanted)

	d.mutex.Lock()
	defer d.mutex.Unlock()
	p.scaler.Asked = wanted
	return nil
}
