package dispatcher

import (
	"context"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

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
