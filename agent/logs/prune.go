package logs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Retention bounds the logs of the tasks that have left the machine, all together.
type Retention struct {
	Age   time.Duration
	Count int
	Size  structs.Bytes
}

// DefaultRetention is what a supervisor keeps.
var DefaultRetention = Retention{Age: 24 * time.Hour, Count: 1000, Size: structs.GiB}

type leftLog struct {
	name   string
	closed time.Time
	size   structs.Bytes
}

// Prune deletes the logs that are past retention, oldest first. It spares, and
// does not count, those of the present tasks.
func (s *Store) Prune(present []structs.TaskID, retention Retention) error {
	left, err := s.leftLogs(present)
	if err != nil {
		return err
	}
	slices.SortStableFunc(left, func(a, b leftLog) int { return b.closed.Compare(a.closed) })

	var failures []error
	var count int
	var size structs.Bytes
	for _, log := range left {
		if count < retention.Count && size+log.size <= retention.Size && s.now().Sub(log.closed) <= retention.Age {
			count, size = count+1, size+log.size
			continue
		}
		failures = append(failures, s.remove(log.name))
	}
	return errors.Join(failures...)
}

func (s *Store) leftLogs(present []structs.TaskID) ([]leftLog, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	spared := map[string]bool{}
	for _, task := range present {
		spared[FileName(task)] = true
	}

	var left []leftLog
	for _, entry := range entries {
		if spared[entry.Name()] {
			continue
		}
		info, infoErr := entry.Info()
		segments, listErr := listSegments(filepath.Join(s.dir, entry.Name()))
		if infoErr == nil && listErr == nil {
			size := structs.Bytes(totalSize(segments))
			left = append(left, leftLog{name: entry.Name(), closed: info.ModTime(), size: size})
		}
	}
	return left, nil
}

// remove spares a log whose task has come back since Prune was called.
func (s *Store) remove(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	for task := range s.open {
		if FileName(task) == name {
			return nil
		}
	}
	return os.RemoveAll(filepath.Join(s.dir, name))
}
