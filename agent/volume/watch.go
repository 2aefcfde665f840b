package volume

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	lookInterval = 2 * time.Second
	// A volume is measured again after measureInterval, or after restFactor times what that took.
	measureInterval = 10 * time.Second
	restFactor      = 100
	// maxBusy bounds the walks of volumes that go on at once.
	maxBusy = 2
)

type measure struct {
	bytes structs.Bytes
	next  time.Time
}

// Want takes the volumes of a desired set that is in force, which it must not change. It never waits.
func (s *Store) Want(volumes []peer.Volume) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if !slices.Equal(s.wanted, volumes) {
		s.wanted = volumes
		mailbox.Ring(s.changed)
	}
}

// Run makes, measures and deletes volumes until ctx ends. It tells of those that are not as the servers have them, again and again.
func (s *Store) Run(ctx context.Context, tell func([]peer.VolumeFinding), logger hclog.Logger) {
	warning := rate.Sometimes{Interval: time.Minute}
	warn := func(id peer.VolumeID, err error) {
		warning.Do(func() {
			logger.Warn("a volume cannot be made or deleted", "task", id.Task, "volume", id.Name, "error", err)
		})
	}

	for {
		s.mutex.Lock()
		wanted := s.wanted
		s.mutex.Unlock()

		var findings []peer.VolumeFinding
		for _, volume := range wanted {
			if found, news := s.look(ctx, volume, warn); news && len(findings) < peer.MaxVolumeFindings {
				findings = append(findings, found)
			}
		}
		if len(findings) > 0 {
			tell(findings)
		}

		var again <-chan time.Time
		if len(wanted) > 0 {
			again = time.After(lookInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-again:
		}
	}
}

func (s *Store) look(ctx context.Context, volume peer.Volume, warn func(peer.VolumeID, error)) (found peer.VolumeFinding, news bool) {
	found.VolumeID = volume.VolumeID
	if volume.Delete {
		if err := s.checkMounted(); err != nil {
			warn(volume.VolumeID, err)
			return found, false
		}
		_, err := os.Lstat(s.outer(volume.VolumeID))
		if found.Deleted = errors.Is(err, fs.ErrNotExist); !found.Deleted {
			s.onTheSide(volume.VolumeID, func() { s.delete(volume.VolumeID, warn) })
		}
		return found, found.Deleted
	}

	if !volume.Made {
		if err := s.make(volume.VolumeID); err != nil {
			warn(volume.VolumeID, err)
			return found, false
		}
	}
	path, err := s.Path(volume.VolumeID)
	if found.Present = err == nil; !found.Present {
		return found, !volume.Missing
	}

	s.mutex.Lock()
	last, measured := s.used[volume.VolumeID]
	s.mutex.Unlock()
	if time.Now().After(last.next) {
		s.onTheSide(volume.VolumeID, func() { s.measure(ctx, volume.VolumeID, path) })
	}

	// Each new figure costs a commit.
	if found.Used = volume.Used; measured && max(last.bytes-volume.Used, volume.Used-last.bytes) > max(volume.Used/20, structs.MiB/2) {
		found.Used = last.bytes
	}
	return found, !volume.Made || volume.Missing || found.Used != volume.Used
}

// onTheSide keeps a large volume from holding up a new one. Work that finds no room is asked for again at the next look.
func (s *Store) onTheSide(id peer.VolumeID, work func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.busy[id] || len(s.busy) == maxBusy {
		return
	}

	s.busy[id] = true
	go func() {
		work()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.busy, id)
	}()
}

func (s *Store) delete(id peer.VolumeID, warn func(peer.VolumeID, error)) {
	if err := os.RemoveAll(s.outer(id)); err != nil {
		warn(id, err)
		return
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.used, id)
	mailbox.Ring(s.changed)
}

func (s *Store) measure(ctx context.Context, id peer.VolumeID, path string) {
	began, sum := time.Now(), structs.Bytes(0)
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil { // A task's files come and go.
			if info, err := entry.Info(); err == nil {
				sum += onDisk(info)
			}
		}
		return ctx.Err()
	})

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.used[id] = measure{bytes: sum, next: time.Now().Add(max(measureInterval, restFactor*time.Since(began)))}
}
