package image

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	collectInterval = time.Minute
	// freshness spares what was fetched for a task that has yet to be assigned.
	freshness = 2 * time.Minute
)

// Run deletes unused downloads whenever the disk is short, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	defer s.transport.CloseIdleConnections()
	for tick := time.Tick(collectInterval); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			s.Collect(now)
		}
	}
}

// Collect deletes unused downloads, the longest unused first, until enough of the disk is free.
func (s *Store) Collect(now time.Time) {
	s.collect(now, func() bool { return freePercent(s.dir) < s.options.MinFree })
}

func (s *Store) collect(now time.Time, short func() bool) (deleted int) {
	for short() {
		digests, known := s.inUse()
		if !known {
			break
		}
		trash, some := s.evict(digests, now)
		for _, dir := range trash {
			if err := os.RemoveAll(dir); err != nil {
				s.logger.Warn("cannot delete an unused download", "error", err)
			}
		}
		if !some {
			break
		}
		deleted++
	}
	return deleted
}

// evict moves out the trees that nothing refers to or, if there are none, removes the oldest record that may go.
func (s *Store) evict(kept []string, now time.Time) (trash []string, some bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	referred, oldest, oldestUse := map[string]bool{}, "", now.Add(-freshness)
	records, err := os.ReadDir(filepath.Join(s.dir, recordsDir))
	if err != nil {
		return nil, false
	}
	for _, entry := range records {
		path := filepath.Join(s.dir, recordsDir, entry.Name())
		found, ok := readRecord(path)
		if !ok && len(kept) > 0 && slices.Contains(kept, "sha256:"+entry.Name()[:min(64, len(entry.Name()))]) {
			return nil, false // Nobody knows which trees its containers have.
		}
		for _, tree := range found.Trees {
			referred[tree] = true
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Before(oldestUse) && !slices.Contains(kept, found.Digest) {
			oldest, oldestUse = path, info.ModTime()
		}
	}

	trees, _ := os.ReadDir(filepath.Join(s.dir, treesDir))
	for _, entry := range trees {
		aside := filepath.Join(s.dir, tempDir, entry.Name())
		if !referred[entry.Name()] && s.busy[entry.Name()] == nil && os.MkdirAll(filepath.Dir(aside), 0o700) == nil &&
			os.Rename(s.treePath(entry.Name()), aside) == nil {
			trash = append(trash, aside)
		}
	}
	if len(trash) > 0 || oldest == "" {
		return trash, len(trash) > 0
	}

	s.logger.Info("deleting an unused download, since the disk is short", "record", filepath.Base(oldest))
	return nil, os.Remove(oldest) == nil
}
