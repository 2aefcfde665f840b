package catalog

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	fileName     = "services.json"
	fileFormat   = 1
	saveInterval = time.Second
)

type file struct {
	Format int        `json:"format"`
	Jobs   []savedJob `json:"jobs"`
}

type savedJob struct {
	Job     structs.JobID `json:"job"`
	Service Service       `json:"service"`
}

// Open returns the catalog of an agent's directory. A damaged file costs only what the servers can send again.
func Open(dir string, logger hclog.Logger) (*Catalog, error) {
	c := &Catalog{
		path: filepath.Join(dir, fileName), wished: make(chan struct{}, 1),
		entries: map[structs.JobID]*entry{}, followed: map[structs.JobID]bool{},
	}

	saved, err := durable.ReadJSON[file](c.path, fileFormat)
	if errors.Is(err, durable.ErrNewer) {
		return nil, err
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		logger.Warn("the stored services cannot be read, so DNS waits for a server", "error", err)
	}

	for _, job := range saved.Jobs {
		c.restore(job)
	}
	return c, nil
}

func (c *Catalog) restore(job savedJob) {
	id, err := structs.ParseJobID(job.Job.String(), "")
	if err != nil || c.entries[id] != nil {
		return
	}
	if e, err := c.ask(id); err == nil {
		e.service = &job.Service
		close(e.known)
	}
}

// Run keeps the file up to date until ctx ends.
func (c *Catalog) Run(ctx context.Context, logger hclog.Logger) {
	warning := rate.Sometimes{Interval: time.Minute}
	for tick := time.Tick(saveInterval); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case now := <-tick:
			c.forgetUnused(now)
		}
		if err := c.save(); err != nil {
			warning.Do(func() { logger.Warn("the services cannot be stored for the next start", "error", err) })
		}
	}
}

func (c *Catalog) save() error {
	saved := file{Format: fileFormat}

	c.mutex.Lock()
	due := c.unsaved
	for id, e := range c.entries {
		if due && e.lasting() {
			saved.Jobs = append(saved.Jobs, savedJob{Job: id, Service: *e.service})
		}
	}
	c.unsaved = false
	c.mutex.Unlock()
	if !due {
		return nil
	}

	err := durable.WriteJSON(c.path, saved)
	if err != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.unsaved = true
	}
	return err
}
