package simtest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markImageHalted = newMark("a rollout halts for its image")
	markImagePulled = newMark("a task is updated to an image that was pulled ahead")
)

// useImages gives the run's machines runc, and most of its jobs an image.
func (w *world) useImages() {
	w.images = true
	for _, m := range w.machines {
		m.facts.Runc = "1.1"
	}
}

func digestOf(content any) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, content)))
}

// withImage leaves half of the tags as a server does that could not look them up.
func (u *users) withImage(file structs.Job, release string) structs.Job {
	if file.Image, file.ImageDigests = "", nil; u.w.images && u.w.chance(80) {
		if file.Image = "app:" + release; u.w.chance(50) {
			file.Pin(map[string]string{file.Image: digestOf(release)})
		}
	}
	return file
}

// startPreparing stands in for the leader's work on images. Tags move all the time, answers come late, and until the run heals many fail.
func (r *replica) startPreparing(leading *life, term uint64) {
	w := r.group.w
	if !w.images {
		return
	}

	for entitlement := range r.shardStore.State().Entitlements() {
		for job := range entitlement.Jobs() {
			if !job.AwaitsImages() {
				continue
			}

			outcome := job.Preparation()
			switch unpinned := job.Newest().Spec.Unpinned(); {
			case !w.trouble.healed && w.chance(30):
				outcome.Note, outcome.Halt = "the registry is away", w.chance(50)
				w.markIf(outcome.Halt, markImageHalted)
			case len(unpinned) > 0:
				outcome.Digests = map[string]string{unpinned[0]: digestOf(w.now)}
			default:
				outcome.Pulled = true
			}
			proposal := newProposal(fsm.Origin{Term: term}, &outcome)
			leading.after(w.upTo(time.Second), func() { r.propose(leading, proposal, func([]byte) {}) })
		}
	}
	leading.after(500*time.Millisecond, func() { r.startPreparing(leading, term) })
}

// download answers each of the reconciler's wishes once.
func (a *agent) download() {
	for _, wanted := range a.core.Downloads() {
		if slices.Contains(a.downloads, wanted.Number) {
			continue
		}
		a.downloads = append(a.downloads, wanted.Number)
		a.life.after(a.machine.w.upTo(300*time.Millisecond), func() { a.step(reconcile.Downloaded{Number: wanted.Number}) })
	}
}

// watchImages checks that a task is placed only with a digest, and that a version keeps the one that it has.
func watchImages(v invariant) {
	type version struct {
		entitlement string
		job         uint64
		number      int
	}
	pins, pulled := map[version]string{}, map[clearance]bool{}

	v.on.changed.add(func(c *change) {
		for job := range c.after.Jobs() {
			newest := job.Newest()
			key, digest := version{c.after.Name, job.ID, newest.Number}, newest.Spec.ImageDigests[newest.Spec.Image]
			if pins[key] != "" && pins[key] != digest {
				v.fail("version %d of %s has changed its digest", newest.Number, job.Name)
			}
			pins[key] = digest
			if command, ok := c.entry.command.(*shard.PrepareImages); ok && command.Pulled && command.ID == job.ID {
				pulled[clearance{job.ID, newest.Hash}] = true
			}
		}

		for _, held := range c.begun {
			if spec := held.spec(); spec.Image != "" && spec.ImageDigests[spec.Image] == "" {
				v.fail("%s runs %s, which has no digest", held.stay, spec.Image)
			}
			v.markIf(pulled[clearance{held.job.ID, held.job.Version(held.record.Version).Hash}], markImagePulled)
		}
	})
}
