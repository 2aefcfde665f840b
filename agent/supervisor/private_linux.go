package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/api/durable"
)

// A placement's directory in memory has its private state, the configuration of its containers, and the directory of its
// files. The task can write to none of these. It finds each file through a link, which is why one can be replaced at once.
const (
	privateFile = "private.json"
	filesDir    = "files"
	// containerFilesDir is where a container finds filesDir.
	containerFilesDir = "/twine/files"
)

const privateFormat = 1

// private is what a run has of secrets and templates. The zero value has none.
type private struct {
	// dir, mask, Env and Hidden are set before any process starts, and not changed after.
	dir  string
	mask *vault.Mask

	// mu guards Files, and is held through an update.
	mu sync.Mutex
	privateState
}

// privateState is what privateFile holds.
type privateState struct {
	Format int                    `json:"format"`
	Env    map[string]string      `json:"env"`
	Hidden [][]byte               `json:"hidden"`
	Files  map[string]*storedFile `json:"files"`
}

// storedFile has what a file held when the run started, what it last held that was good, and what last failed validation.
type storedFile struct {
	Name     string `json:"name"`
	First    []byte `json:"first"`
	Good     []byte `json:"good"`
	Rejected []byte `json:"rejected"`
}

// loadPrivate reads what the placement's newest run has left, if anything.
func (r *run) loadPrivate() error {
	root := vault.Find(memoryLink)
	if root == "" {
		return nil
	}

	p, dir := &r.private, filepath.Join(root, placementName(r.key))
	switch stored, err := durable.ReadJSON[privateState](filepath.Join(dir, privateFile), privateFormat); {
	case errors.Is(err, durable.ErrNewer):
		return err
	case err == nil:
		p.privateState, p.dir, p.mask = stored, dir, vault.NewMask(stored.Hidden)
	}
	return nil
}

func (p *private) save() error {
	p.Format = privateFormat
	return durable.WriteJSON(filepath.Join(p.dir, privateFile), p.privateState)
}

// placePrivate writes a new run's files. One that fails to render, or is known to fail validation, is as the run before had it.
func (r *run) placePrivate(given *Private, taskDir string, user *driver.User) (err error) {
	if given == nil {
		return nil
	}
	if err := r.loadPrivate(); err != nil {
		return err
	}

	p, before := &r.private, r.private.Files
	p.Env, p.Hidden, p.mask, p.Files = given.Env, given.Hidden, vault.NewMask(given.Hidden), map[string]*storedFile{}
	if p.dir, err = r.makePrivateDir(); err != nil {
		return fmt.Errorf("make a directory in memory for its secrets: %w", err)
	}

	for i, file := range given.Files {
		stored := &storedFile{Name: fmt.Sprintf("%d-%.200s", i, path.Base(file.Path)), Good: file.Content}
		switch old := before[file.Path]; {
		case old != nil && (file.Problem != "" || (old.Rejected != nil && bytes.Equal(old.Rejected, file.Content))):
			stored.Good, stored.Rejected = old.Good, old.Rejected
		case file.Problem != "":
			return errors.New(file.Problem)
		}

		stored.First, p.Files[file.Path] = stored.Good, stored
		if err := errors.Join(r.writeFile(stored.Name, stored.Good, user), r.linkFile(file.Path, taskDir, user)); err != nil {
			return fmt.Errorf("write %s: %w", file.Path, err)
		}
	}
	return p.save()
}

// makePrivateDir closes that of containers to the machine's users, since any user of a container may read its files.
func (r *run) makePrivateDir() (string, error) {
	r.server.memoryMu.Lock()
	defer r.server.memoryMu.Unlock()

	root, err := vault.Ensure(memoryLink)
	if err != nil {
		return "", err
	}
	dir, mode := filepath.Join(root, placementName(r.key)), os.FileMode(0o711)
	if r.spec.Image != "" {
		mode = 0o700
	}
	files := filepath.Join(dir, filesDir)
	return dir, errors.Join(os.MkdirAll(files, 0o700), os.Chmod(dir, mode), os.Chmod(files, 0o711))
}

func (r *run) writeFile(name string, content []byte, user *driver.User) error {
	staged, mode := filepath.Join(r.private.dir, "staged"), os.FileMode(0o400)
	if r.spec.Image != "" {
		mode = 0o444
	}

	err := errors.Join(os.RemoveAll(staged), os.WriteFile(staged, content, 0o400), os.Chmod(staged, mode))
	if err == nil && user != nil {
		err = os.Chown(staged, int(user.UID), int(user.GID))
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, filepath.Join(r.private.dir, filesDir, name))
}

// fileTarget returns where the link at a file's path leads.
func (r *run) fileTarget(file string) string {
	if r.spec.Image != "" {
		return path.Join(containerFilesDir, r.private.Files[file].Name)
	}
	return filepath.Join(r.private.dir, filesDir, r.private.Files[file].Name)
}

// linkFile stays within the task's directory, whatever links an earlier run has left there. A whole path is linked in each container.
func (r *run) linkFile(file, taskDir string, user *driver.User) error {
	if path.IsAbs(file) {
		return nil
	}
	root, err := os.OpenRoot(taskDir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	err = root.MkdirAll(path.Dir(file), 0o755)
	for dir := path.Dir(file); dir != "." && err == nil; dir = path.Dir(dir) {
		if r.spec.Image != "" {
			err = root.Chmod(dir, 0o777)
		} else if user != nil {
			err = root.Lchown(dir, int(user.UID), int(user.GID))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(root.RemoveAll(file), root.Symlink(r.fileTarget(file), file))
}

// containerLinks returns the target of each file that has a whole path.
func (r *run) containerLinks() map[string]string {
	r.private.mu.Lock()
	defer r.private.mu.Unlock()

	links := map[string]string{}
	for file := range r.private.Files {
		if path.IsAbs(file) {
			links[file] = r.fileTarget(file)
		}
	}
	return links
}

// removePrivate removes the directories of the placements that it is told to, and the one above them once that is empty.
func (s *server) removePrivate(gone func(name string) bool) error {
	s.memoryMu.Lock()
	defer s.memoryMu.Unlock()

	root := vault.Find(memoryLink)
	if root == "" {
		return nil
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return err
	}

	kept := slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		if gone(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, entry.Name())))
		}
		return gone(entry.Name())
	})
	if err != nil || len(kept) > 0 {
		return err
	}
	return vault.Remove(memoryLink)
}
