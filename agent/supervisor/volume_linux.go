package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/twine/twine/agent/container"
	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// containerVolumesDir has the volumes that state no path.
const containerVolumesDir = "/twine/volumes"

func containerPathOf(volume structs.Volume) string {
	return cmp.Or(volume.Path, path.Join(containerVolumesDir, volume.Name))
}

func (r *run) mountVolumes(shared *container.Config) {
	for i, dir := range r.record.intent.Volumes {
		shared.Mounts = append(shared.Mounts, structs.Mount{Path: containerPathOf(r.spec.Volumes[i]), Source: dir})
	}
}

// openVolumes lets a command on the host reach its volumes. Those of containers stay closed to the machine's users.
func (r *run) openVolumes(user *driver.User) error {
	mode := os.FileMode(0o711)
	if r.spec.Image != "" {
		mode = 0o700
	}
	for _, dir := range r.record.intent.Volumes {
		if err := os.Chmod(filepath.Dir(dir), mode); err != nil {
			return err
		}
	}

	if user == nil {
		return nil
	}
	return r.giveVolumes(int(user.UID), int(user.GID))
}

// giveVolumes hands over those that another user has. Root needs no such help, and may have given them away on purpose.
func (r *run) giveVolumes(uid, gid int) error {
	for i, dir := range r.record.intent.Volumes {
		var info syscall.Stat_t
		err := syscall.Stat(dir, &info)
		if err == nil && uid != 0 && int(info.Uid) != uid {
			err = chownTree(dir, uid, gid)
		}
		if err != nil {
			return fmt.Errorf("give its user the volume %s: %w", r.spec.Volumes[i].Name, err)
		}
	}
	return nil
}

// chownTree follows no link out of the directory, and changes that last, so that a walk which is cut short is made again.
func chownTree(dir string, uid, gid int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}

	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, uid, gid)
	})
	if err == nil {
		err = os.Lchown(dir, uid, gid)
	}
	return errors.Join(err, root.Close())
}
