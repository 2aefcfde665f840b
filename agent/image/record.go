package image

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/api/durable"
)

const recordFormat = 1

// Config is how an image says that it is to be run.
type Config struct {
	Entrypoint []string `json:"entrypoint,omitempty"`
	Cmd        []string `json:"cmd,omitempty"`
	Env        []string `json:"env,omitempty"`
	User       string   `json:"user,omitempty"`
	WorkingDir string   `json:"working_dir,omitempty"`
	StopSignal string   `json:"stop_signal,omitempty"`
}

// Unpacked is an image that is ready to run.
type Unpacked struct {
	// Layers are directories in the form that overlayfs reads, the lowest first.
	Layers []string `json:"layers"`
	Config Config   `json:"config"`
}

// record says which trees make up a download. The time of its file is that of its last use.
type record struct {
	Format int      `json:"format"`
	Digest string   `json:"digest"`
	Trees  []string `json:"trees"`
	Config Config   `json:"config,omitzero"`
}

func (s *Store) recordPath(name string) string { return filepath.Join(s.dir, recordsDir, name+".json") }

// readRecord takes a record that cannot be read for none, since all can be fetched again.
func readRecord(path string) (found record, ok bool) {
	found, err := durable.ReadJSON[record](path, recordFormat)
	return found, err == nil
}

// checkRecords refuses a store that a newer release has written to: nobody could tell which of its trees are in use.
func checkRecords(dir string) error {
	entries, _ := os.ReadDir(filepath.Join(dir, recordsDir)) // It is made with the first.
	for _, entry := range entries {
		if _, err := durable.ReadJSON[record](filepath.Join(dir, recordsDir, entry.Name()), recordFormat); errors.Is(err, durable.ErrNewer) {
			return err
		}
	}
	return nil
}

// use returns a record whose trees are all there, and notes its use.
func (s *Store) use(name string) (record, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	found, ok := readRecord(s.recordPath(name))
	for _, tree := range found.Trees {
		_, err := os.Stat(s.treePath(tree))
		ok = ok && err == nil
	}
	if now := time.Now(); ok {
		_ = os.Chtimes(s.recordPath(name), now, now) // The time only orders deletions.
	}
	return found, ok
}

func (s *Store) writeRecord(name string, written record) error {
	written.Format = recordFormat
	return durable.WriteJSON(s.recordPath(name), written)
}

// Find returns the image with the digest, if it is here. It asks no registry.
func (s *Store) Find(digest string) (Unpacked, bool) {
	found, ok := s.use(hexOf(digest))
	return Unpacked{Layers: s.treePaths(found.Trees), Config: found.Config}, ok
}

func (s *Store) treePaths(trees []string) (paths []string) {
	for _, tree := range trees {
		paths = append(paths, s.treePath(tree))
	}
	return paths
}
