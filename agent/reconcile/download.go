package reconcile

import (
	"maps"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// Download is a wish for all that a spec needs from elsewhere: secrets, the jobs that its
// templates read, images and artifacts. Its number is never used again.
type Download struct {
	Number uint64
	Task   structs.TaskID
	Spec   *structs.TaskSpec
}

// Downloading says how a Download is getting on.
type Downloading struct {
	Number uint64
	Note   string
}

// Downloaded is the end of a Download.
type Downloaded struct {
	Number uint64
	// Failure is the reason, or empty if all is there.
	Failure string
}

// download is what a placement's next attempt waits for. It is not stored: the next agent looks again. So an
// attempt is launched only when it can start at once, and neither a stop nor a restart finds it half started.
type download struct {
	number        uint64
	done          bool
	note, failure string
}

func (e Downloading) apply(r *Reconciler, _ time.Time) {
	for _, p := range r.placements {
		if p.download.number == e.Number {
			p.download.note = e.Note
		}
	}
}

func (e Downloaded) apply(r *Reconciler, _ time.Time) {
	for _, p := range r.placements {
		if p.download.number == e.Number {
			p.download.done, p.download.failure = true, e.Failure
		}
	}
}

// downloaded reports whether the next attempt has all its files. A failure uses the attempt up, and so backs off.
func (r *Reconciler) downloaded(p *placement, now time.Time) bool {
	switch state := &p.download; {
	case p.spec.Image == "" && len(p.spec.Artifacts)+len(p.spec.Templates)+len(p.spec.SecretVersions) == 0, state.done && state.failure == "":
		return true
	case state.done:
		exit := &structs.Exit{Cause: structs.ExitStartFailed, Message: "could not start: " + state.failure, Time: now}
		r.beginAttempt(p, p.nextAttempt())
		r.end(p, exit, now)
		r.due(p.RetryAt, now)
	case state.number == 0:
		r.downloads++
		state.number = r.downloads
	default:
		p.waits = state.note
	}
	return false
}

// Downloads lists what should be under way now. Any other is to be cancelled.
func (r *Reconciler) Downloads() (wanted []Download) {
	for _, p := range r.placements {
		if p.download.number != 0 && !p.download.done && !p.over() {
			wanted = append(wanted, Download{Number: p.download.number, Task: p.Key.Task, Spec: p.spec})
		}
	}
	return wanted
}

// Needed returns the digests of the images and artifacts that runs have or may need, once that is known.
func (r *Reconciler) Needed() (digests []string, known bool) {
	for _, p := range r.placements {
		digests = append(digests, imagesOf(p.spec)...)
		for _, artifact := range p.spec.Artifacts {
			digests = append(digests, artifact.Checksum)
		}
	}
	for _, run := range r.runs {
		if run.live() {
			digests = append(digests, run.Holding.Images...)
		}
	}
	return digests, r.listed
}

func imagesOf(spec *structs.TaskSpec) (digests []string) {
	for _, image := range spec.Images() {
		digests = append(digests, image.Digest)
	}
	return digests
}

// NeededSecrets returns those of both sets.
func (r *Reconciler) NeededSecrets() map[peer.SecretID]bool {
	needed := r.owned.desired.NeededSecrets()
	maps.Copy(needed, r.fleet.desired.NeededSecrets())
	return needed
}
