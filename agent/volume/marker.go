package volume

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"
)

// marker lies beside the volumes. It tells a disk that is not mounted from one whose volumes are gone.
const marker = ".twine-volumes"

// checkMounted fails if the directory has had a marker, and lacks it now.
func (s *Store) checkMounted() error {
	path := filepath.Join(s.options.Dir, marker)
	if marked, _ := os.ReadFile(s.noted); string(marked) != s.options.Dir {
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
	if err := atomicwriter.WriteFile(filepath.Join(s.options.Dir, marker), nil, 0o600); err != nil {
		return err
	}
	return atomicwriter.WriteFile(s.noted, []byte(s.options.Dir), 0o600)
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
