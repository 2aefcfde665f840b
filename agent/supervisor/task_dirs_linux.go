package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/twine/twine/agent/driver"
)

// outsideRoot holds the tasks' directories when their users cannot pass through the data directory.
const outsideRoot = "/var/lib/twine-tasks"

// taskDirs owns the placements' directories. Their parent is the supervisor's, so
// a task can fill its own directory, but cannot put a link in its place.
type taskDirs struct {
	// parents has the one in use first. The other was, if permissions have changed since.
	parents []string
	// mu keeps an empty parent from being removed just as it gets a child.
	mu sync.Mutex
}

// newTaskDirs takes the real path of the supervisor's directory, and its inode.
func newTaskDirs(path string, inode uint64) *taskDirs {
	inside, outside := filepath.Join(path, tasksDir), filepath.Join(outsideRoot, shortHash(path, inode))

	switch {
	case os.Geteuid() != 0:
		return &taskDirs{parents: []string{inside}}
	case OpenToAll(path):
		return &taskDirs{parents: []string{inside, outside}}
	}
	return &taskDirs{parents: []string{outside, inside}}
}

// ensure makes a placement's directory, or keeps what an earlier attempt left in it.
func (d *taskDirs) ensure(key Key, user *driver.User) (string, error) {
	dir := filepath.Join(d.parents[0], placementName(key))
	if err := d.create(dir); err != nil {
		return "", err
	}

	if user != nil {
		if err := os.Lchown(dir, int(user.UID), int(user.GID)); err != nil {
			return "", err
		}
	}
	return dir, os.Chmod(dir, 0o700)
}

func (d *taskDirs) create(dir string) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	// Another supervisor may remove outsideRoot between two steps of MkdirAll.
	for range 3 {
		if err = os.MkdirAll(filepath.Dir(dir), 0o711); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}

	if info, statErr := os.Lstat(dir); statErr == nil && info.IsDir() {
		return nil
	}
	return err
}

func (d *taskDirs) remove(key Key) error {
	name := placementName(key)
	return errors.Join(d.removeFromParents(name+apiDirSuffix), d.removeFromParents(name+stagingSuffix), d.removeFromParents(name))
}

// removeAll is for when no run is left.
func (d *taskDirs) removeAll() error { return d.removeFromParents("") }

func (d *taskDirs) removeFromParents(name string) error {
	for _, parent := range d.parents {
		if err := removeTree(filepath.Join(parent, name)); err != nil {
			return err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	// These fail unless they are empty.
	for _, parent := range d.parents {
		_ = os.Remove(parent)
		if filepath.Dir(parent) == outsideRoot {
			_ = os.Remove(outsideRoot)
		}
	}
	return nil
}

// removeTree follows no link. Without root it must first open up the directories
// that a task made read-only, as Go's module cache does.
func removeTree(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := os.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) || os.Geteuid() == 0 {
		return err
	}

	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
