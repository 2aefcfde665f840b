package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twine/twine/agent/driver"
)

// stagingSuffix names a directory beside a placement's, which its task cannot reach.
const stagingSuffix = ".staging"

// placeArtifacts gives each run fresh copies. They are made aside and renamed into
// place, so that no link which an earlier run left in the directory is followed.
func (r *run) placeArtifacts(staging, dir string, user *driver.User) error {
	for _, artifact := range r.spec.Artifacts {
		source, target := r.record.intent.Artifacts[artifact.Name], filepath.Join(dir, artifact.Name)
		err := errors.Join(removeTree(staging), removeTree(target))
		if err == nil {
			err = stage(filepath.Dir(source), staging, user)
		}
		if err == nil {
			err = os.Rename(filepath.Join(staging, filepath.Base(source)), target)
		}
		if err = errors.Join(err, removeTree(staging)); err != nil {
			return fmt.Errorf("copy artifact %s: %w", artifact.Name, err)
		}
	}
	return nil
}

func stage(source, staging string, user *driver.User) error {
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(staging, os.DirFS(source)); err != nil || user == nil {
		return err
	}

	return filepath.WalkDir(staging, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == staging {
			return err
		}
		return os.Lchown(path, int(user.UID), int(user.GID))
	})
}
