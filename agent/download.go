package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxProblemBytes bounds a failure that the servers store, which may quote a registry.
const maxProblemBytes = 480

// keepDownloading begins and cancels downloads, to suit the reconciler.
func (l *loop) keepDownloading(ctx context.Context) {
	l.mutex.Lock()
	wanted := l.core.Downloads()
	l.mutex.Unlock()

	for number, cancel := range l.downloads {
		if !slices.ContainsFunc(wanted, func(download reconcile.Download) bool { return download.Number == number }) {
			cancel()
			delete(l.downloads, number)
		}
	}

	for _, download := range wanted {
		if l.downloads[download.Number] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		l.downloads[download.Number] = cancel

		l.probing.Go(func() {
			tell := func(note string) { l.post(reconcile.Downloading{Number: download.Number, Note: note}) }
			if err := l.gather(ctx, download.Task.Entitlement, download.Spec, tell); ctx.Err() == nil {
				l.post(reconcile.Downloaded{Number: download.Number, Failure: problemOf(err)})
			}
		})
	}
}

// gather gets all that a run needs from elsewhere.
func (l *loop) gather(ctx context.Context, entitlement string, spec *structs.TaskSpec, tell func(string)) error {
	l.awaitSecrets(ctx, entitlement, spec, tell)
	if err := l.download(image.WithLogin(ctx, l.loginOf(entitlement, spec)), spec.Images(), spec.Artifacts, tell); err != nil {
		return err
	}
	return l.awaitServices(ctx, entitlement, spec, tell)
}

func (l *loop) download(ctx context.Context, images []structs.PinnedImage, artifacts []structs.Artifact, tell func(string)) error {
	for _, pinned := range images {
		err := showing("pulling "+pinned.Name, tell, func(progress *image.Progress) error { return l.images.Pull(ctx, pinned, progress) })
		if err != nil {
			return err
		}
	}
	for _, artifact := range artifacts {
		work := func(progress *image.Progress) error { return l.images.Download(ctx, artifact, progress) }
		if err := showing("downloading "+artifact.Name, tell, work); err != nil {
			return err
		}
	}
	return nil
}

// showing tells of work's progress for as long as it lasts.
func showing(title string, tell func(string), work func(*image.Progress) error) error {
	progress, done := &image.Progress{}, make(chan error, 1)
	go func() { done <- work(progress) }()

	for tick := time.Tick(peer.ProgressInterval); ; {
		select {
		case err := <-done:
			return err
		case <-tick:
			tell(fmt.Sprintf("%s: %s", title, progress))
		}
	}
}

func problemOf(err error) string {
	if err == nil {
		return ""
	}
	text := strings.Join(strings.Fields(err.Error()), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxProblemBytes)], "")
}

// serveImages answers a server that wants a tag looked up, or images pulled ahead of their tasks.
func (l *loop) serveImages(ctx context.Context, call peer.ImageCall, send func(peer.ImageResult) error) error {
	var digest string
	var err error
	if ctx = image.WithLogin(ctx, call.Login); call.Resolve != "" {
		digest, err = l.images.Resolve(ctx, call.Resolve)
	} else {
		err = l.download(ctx, call.Pull, nil, func(note string) { _ = send(peer.ImageResult{Note: note}) })
	}
	_, refused := errors.AsType[*structs.Error](err)
	return send(peer.ImageResult{Done: true, Digest: digest, Problem: problemOf(err), Refused: refused})
}

func (l *loop) neededDownloads() ([]string, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.core.Needed()
}
