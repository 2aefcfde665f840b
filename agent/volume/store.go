// Package volume keeps a machine's volumes in line with what the servers have stored of them. It makes one only
// while they know it to be empty, and deletes one only when they say so. It knows nothing of runs.
package volume

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	// outsideRoot holds the volumes when tasks' users cannot pass through the data directory, which then has a link.
	outsideRoot = "/var/lib/twine-volumes"
	// dataDir is the task's. The directory around it is the agent's, so no task can put a link in its place.
	dataDir = "data"
	// offeredPercent leaves the rest of the file system to images, logs and the system.
	offeredPercent = 80
)

// Options are an operator's settings.
type Options struct {
	// Dir is in the agent's directory unless it is set.
	Dir string
	// Space is what to offer. Nil means most of the file system.
	Space *structs.Bytes
	// Temporary says that the cluster ends with the agent, and its volumes with it.
	Temporary bool
}

// Store is a machine's volumes.
type Store struct {
	options Options
	// link is in the agent's directory, and is empty if the operator has chosen another.
	link string
	// noted is the path of noteFileName.
	noted string

	changed chan struct{}
	mutex   sync.Mutex
	wanted  []peer.Volume
	// used is the newest measure of each, and busy has those that are being measured or deleted.
	used map[peer.VolumeID]measure
	busy map[peer.VolumeID]bool
}

// Open returns the store of an agent's directory. It makes nothing before the first volume.
func Open(options Options, agentDir string) *Store {
	s := &Store{options: options, changed: make(chan struct{}, 1), used: map[peer.VolumeID]measure{}, busy: map[peer.VolumeID]bool{}}
	if s.noted = filepath.Join(agentDir, noteFileName); options.Dir == "" {
		s.link = filepath.Join(agentDir, "volumes")
		s.options.Dir = s.link
	}
	return s
}

// Space returns what the machine offers to volumes.
func (s *Store) Space() structs.Bytes {
	if s.options.Space != nil {
		return *s.options.Space
	}

	dir := s.options.Dir
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Dir(s.newRoot())
	}
	return min(structs.MaxVolumeSpace, max(0, fileSystemSize(dir)/100*offeredPercent/structs.MiB*structs.MiB))
}

// newRoot returns where the volumes are to be, if there has been none.
func (s *Store) newRoot() string {
	if real, _ := filepath.EvalSymlinks(filepath.Dir(s.link)); s.link == "" || os.Geteuid() != 0 || supervisor.OpenToAll(real) {
		return s.options.Dir
	}
	return fmt.Sprintf("%s-%.6x", outsideRoot, sha256.Sum256([]byte(s.link)))
}

func (s *Store) outer(id peer.VolumeID) string {
	return filepath.Join(s.options.Dir, fmt.Sprintf("%s.%s.%d", logs.FileName(id.Task), filepath.Base(id.Name), id.ID))
}

// Path returns the directory for a volume's task, if it is there.
func (s *Store) Path(id peer.VolumeID) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(s.outer(id), dataDir))
	if err != nil {
		return "", fmt.Errorf("its volume %s is missing, and is not made anew: %w", id.Name, err)
	}
	return filepath.Abs(path)
}

// make is on the disk before the servers hear of it.
func (s *Store) make(id peer.VolumeID) error {
	if _, err := os.Lstat(s.link); s.link != "" && errors.Is(err, fs.ErrNotExist) {
		root := s.newRoot()
		err = errors.Join(os.MkdirAll(root, 0o711), os.Chmod(root, 0o711))
		if err == nil && root != s.link {
			err = os.Symlink(root, s.link)
		}
		if err != nil {
			return err
		}
	}

	if err := s.mark(); err != nil {
		return err
	}

	outer := s.outer(id)
	for _, dir := range []string{outer, filepath.Join(outer, dataDir)} {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return durable.Sync(outer, s.options.Dir, filepath.Dir(s.options.Dir))
}

// RemoveTemporary leaves a directory that the operator has chosen.
func (s *Store) RemoveTemporary() error {
	root, err := filepath.EvalSymlinks(s.link)
	if !s.options.Temporary || s.link == "" || err != nil {
		return nil //nolint:nilerr // There has been no volume, or it is to stay.
	}
	return errors.Join(os.RemoveAll(root), os.RemoveAll(s.link))
}
