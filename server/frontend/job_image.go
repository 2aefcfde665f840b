package frontend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/server/images"
	"github.com/twine/twine/structs"
)

const (
	// lookUpTimeout leaves a write half of its time for the commit.
	lookUpTimeout = 5 * time.Second
	maxLookUps    = 16
)

// pinImages looks up the jobs' tags as they are submitted, so that one that has moved is a change like any other.
// In an outage a tag keeps the digest that the job has for it. With none, the shard's leader goes on trying. So it
// does after a refusal, or a login that has expired would have every deployment succeed with the old code.
func (f *Frontend) pinImages(ctx context.Context, jobs []structs.Job) ([]structs.Job, map[structs.JobID][]string) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	agents := &images.Agents{Caller: f.Agents, Root: f.Replicas.Root.Store, Keys: f.Keys, StateOf: f.Replicas.StateOf}

	// Jobs that are submitted together get the same digest for a tag, unless they have different logins.
	asking := func(job *structs.Job, image string) string {
		if job.RegistryLogin == "" {
			return image
		}
		return job.Entitlement + " " + job.RegistryLogin + " " + image
	}
	var group errgroup.Group
	group.SetLimit(maxLookUps)
	lookUps := map[string]func() (string, error){}
	for i := range jobs {
		for _, image := range jobs[i].Unpinned() {
			if key := asking(&jobs[i], image); lookUps[key] == nil {
				lookUp := sync.OnceValues(func() (string, error) { return agents.Resolve(ctx, &jobs[i], image) })
				lookUps[key] = lookUp
				group.Go(func() error { _, err := lookUp(); return err })
			}
		}
	}
	_ = group.Wait() // Each failure is dealt with below.

	pinned, warnings := slices.Clone(jobs), map[structs.JobID][]string{}
	for i := range pinned {
		job := &pinned[i]
		for _, image := range job.Unpinned() {
			digest, err := lookUps[asking(job, image)]()
			if failure, answered := errors.AsType[*images.Failure](err); err != nil && (!answered || !failure.Refused) {
				if digest = f.lastDigest(job.ID(), image); digest != "" {
					warnings[job.ID()] = append(warnings[job.ID()], fmt.Sprintf("it keeps the digest that it had: %v", err))
				}
			}
			job.Pin(map[string]string{image: digest})
		}
	}
	return pinned, warnings
}

func (f *Frontend) lastDigest(id structs.JobID, image string) string {
	if _, job, err := f.findJob(id); err == nil {
		for _, version := range slices.Backward(job.Versions) {
			if digest := version.Spec.ImageDigests[image]; digest != "" {
				return digest
			}
		}
	}
	return ""
}
