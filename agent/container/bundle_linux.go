package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The entries of a bundle.
const (
	rootDir  = "root"
	upperDir = "upper"
	workDir  = "work"
	specFile = "config.json"
)

// Create makes a bundle in dir, which must be an absolute path. After an error too, it is undone by Unmount.
func Create(dir string, config Config) error {
	root := filepath.Join(dir, rootDir)
	for _, name := range []string{rootDir, upperDir, workDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	if err := mountRoot(dir, config.Image.Layers); err != nil {
		return fmt.Errorf("mount the image: %w", err)
	}

	for path, target := range config.Links {
		if err := link(root, path, target); err != nil {
			return fmt.Errorf("put %s into the image: %w", path, err)
		}
	}

	spec, err := config.spec(root)
	if err == nil && config.AsUser != nil {
		err = config.AsUser(int(spec.Process.User.UID), int(spec.Process.User.GID))
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	if config.SpecFile != "" {
		return errors.Join(os.WriteFile(config.SpecFile, text, 0o600), os.Symlink(config.SpecFile, filepath.Join(dir, specFile)))
	}
	return os.WriteFile(filepath.Join(dir, specFile), text, 0o600)
}

func link(root, path, target string) error {
	return inDir(root, filepath.Dir(path), func(dir int) error {
		if err := unix.Unlinkat(dir, filepath.Base(path), 0); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
		return unix.Symlinkat(target, dir, filepath.Base(path))
	})
}

// inDir calls do with a directory as the container would see it, which it makes if need be.
func inDir(root, path string, do func(dir int) error) error {
	dir, err := openInRoot(root, path, unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) && path != "/" {
		name := filepath.Base(path)
		err = inDir(root, filepath.Dir(path), func(parent int) error {
			if err := unix.Mkdirat(parent, name, 0o755); err != nil {
				return err
			}
			return unix.Fchmodat(parent, name, 0o755, 0) // The mode must not depend on the umask.
		})
		if err == nil {
			dir, err = openInRoot(root, path, unix.O_DIRECTORY)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(do(int(dir.Fd())), dir.Close())
}

// mountRoot names each directory by a descriptor, since all the options must fit in a page and cannot hold a comma.
func mountRoot(dir string, layers []string) error {
	// Overlayfs refuses a layer twice, and only its highest place counts.
	paths := []string{filepath.Join(dir, upperDir), filepath.Join(dir, workDir)}
	for _, layer := range slices.Backward(layers) {
		if !slices.Contains(paths, layer) {
			paths = append(paths, layer)
		}
	}

	for i, path := range paths {
		handle, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = handle.Close() }()
		paths[i] = fmt.Sprintf("/proc/self/fd/%d", handle.Fd())
	}

	// Without volatile, which came with Linux 5.10, each unmount would sync the whole disk.
	options := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=%s,index=off", paths[0], paths[1], strings.Join(paths[2:], ":"))
	err := unix.Mount("twine", filepath.Join(dir, rootDir), "overlay", unix.MS_NODEV, options+",volatile")
	if errors.Is(err, unix.EINVAL) {
		err = unix.Mount("twine", filepath.Join(dir, rootDir), "overlay", unix.MS_NODEV, options)
	}

	switch {
	case errors.Is(err, unix.ENODEV):
		return errors.New("the kernel has no overlayfs")
	case errors.Is(err, unix.EINVAL):
		return errors.New("overlayfs refuses the file system of the data dir; put that on one such as ext4 or XFS")
	}
	return err
}

// Unmount lets go of a bundle's root, if it has one, after which dir can be deleted.
func Unmount(dir string) error {
	err := unix.Unmount(filepath.Join(dir, rootDir), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	if err == nil || errors.Is(err, unix.EINVAL) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	return fmt.Errorf("unmount the image: %w", err)
}

// openInRoot opens a path as the container would see it, whatever links the image has on the way.
func openInRoot(root, path string, flags int) (*os.File, error) {
	top, err := os.Open(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = top.Close() }()

	how := &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC | unix.O_NONBLOCK), Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	// The kernel asks for another try if anything was mounted or renamed meanwhile.
	const tries = 100
	fd, err := -1, error(unix.EAGAIN)
	for try := 0; try < tries && errors.Is(err, unix.EAGAIN); try++ {
		fd, err = unix.Openat2(int(top.Fd()), path, how)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open the image's", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
