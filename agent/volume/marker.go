package volume

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/twine/twine/api/durable"
)

const (
	// marker lies beside the volumes. It tells a disk that is not mounted from one whose volumes are gone.
	marker = ".twine-volumes"
	// noteFileName is in the agent's directory, and names the directory that has been given a marker.
	noteFileName = "volumes.json"
	// format is that of both files, and of how the volumes are laid out.
	format = 1
)

// note is what both files hold. A marker that an operator has made is empty.
type note struct {
	Format int    `json:"format"`
	Dir    string `json:"dir"`
}

// CheckFormat refuses volumes that a newer release has laid out.
func (s *Store) CheckFormat() error {
	for _, path := range []string{s.noted, filepath.Join(s.options.Dir, marker)} {
		if _, err := durable.ReadJSON[note](path, format); errors.Is(err, durable.ErrNewer) {
			return err
		}
	}
	return nil
}

// checkMounted fails if the directory has had a marker, and lacks it now.
func (s *Store) checkMounted() error {
	path := filepath.Join(s.options.Dir, marker)
	if marked, _ := durable.ReadJSON[note](s.noted, format); marked.Dir != s.options.Dir {
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("the disk of the volumes seems not to be mounted; if it is gone for good, create the file %s: %w", path, err)
	}
	return nil
}

func (s *Store) mark() error {
	if err := s.checkMounted(); err != nil {
		return err
	}

	marked := note{Format: format, Dir: s.options.Dir}
	if err := durable.WriteJSON(filepath.Join(s.options.Dir, marker), marked); err != nil {
		return err
	}
	return durable.WriteJSON(s.noted, marked)
}

// CheckNone fails if the machine has a volume, also one that the servers have forgotten.
func (s *Store) CheckNone() error {
	entries, _ := os.ReadDir(s.options.Dir) // It is made with the first.
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		_, err := os.Stat(filepath.Join(s.options.Dir, entry.Name(), dataDir))
		return err == nil
	}) {
		return fmt.Errorf("the machine has volumes in %s", s.options.Dir)
	}
	return s.checkMounted()
}
