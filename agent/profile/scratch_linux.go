package profile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/program"
	"github.com/twine/twine/structs"
)

// scratch has one key, whose value is the type of the file system that is mounted, or none.
type scratch struct{ *machine }

const notMounted = "none"

// overwriteFlags make each mkfs write over the last file system without asking.
var overwriteFlags = map[string]string{"ext4": "-F", "xfs": "-f", "btrfs": "-f"}

func (s scratch) mountPoint() string { return filepath.Join(s.Dir, "scratch") }

func (scratch) traits() traits { return traits{name: structs.SettingScratch} }

func (s scratch) can(ctx context.Context, abilities *abilities) {
	var types []string
	for _, name := range structs.ScratchFilesystems {
		if _, err := program.Find("mkfs." + name); err == nil {
			types = append(types, name)
		}
	}

	var obstacle error
	if mounted, _ := s.read(ctx, ""); mounted == notMounted {
		obstacle = s.checkDevice()
	}
	abilities.note(structs.SettingScratch, obstacle, types...)
}

// checkDevice refuses what must not be formatted. The kernel denies an exclusive open of a device that is
// mounted anywhere, is swap or part of an array, or has a partition that is any of these.
func (s scratch) checkDevice() error {
	if s.ScratchDevice == "" {
		return errors.New("the agent has no -scratch-device")
	}
	if info, err := os.Stat(s.ScratchDevice); err != nil || info.Mode().Type() != fs.ModeDevice {
		return errors.New("the -scratch-device is not a block device")
	}

	device, err := os.OpenFile(s.ScratchDevice, os.O_RDONLY|unix.O_EXCL, 0)
	switch {
	case errors.Is(err, unix.EBUSY):
		return errors.New("the -scratch-device is in use")
	case err != nil:
		return fmt.Errorf("the -scratch-device: %w", withoutPath(err))
	}
	return device.Close()
}

func (scratch) want(settings *structs.HostSettings) ([]entry, error) {
	return only(settings.ScratchFilesystem), nil
}

func (s scratch) read(context.Context, string) (string, error) {
	point, err := filepath.EvalSymlinks(s.mountPoint())
	if errors.Is(err, fs.ErrNotExist) {
		return notMounted, nil
	}

	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(point))
	if len(mounts) == 0 {
		return notMounted, err
	}
	return mounts[0].FSType, nil
}

func (s scratch) apply(ctx context.Context, _, filesystem string) error {
	if err := s.unmount(ctx); err != nil || filesystem == notMounted {
		return err
	}
	if err := errors.Join(s.checkDevice(), os.MkdirAll(s.mountPoint(), 0o700)); err != nil {
		return err
	}
	if s.keepData && s.mount(filesystem) == nil {
		return nil
	}

	if _, err := runProgram(ctx, changeTimeout, "mkfs."+filesystem, "-q", overwriteFlags[filesystem], s.ScratchDevice); err != nil {
		return err
	}
	return s.mount(filesystem)
}

func (s scratch) mount(filesystem string) error {
	if err := unix.Mount(s.ScratchDevice, s.mountPoint(), filesystem, unix.MS_NODEV|unix.MS_NOSUID, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	return os.Chmod(s.mountPoint(), 0o711)
}

func (s scratch) undo(ctx context.Context, key, original string) error {
	return s.apply(ctx, key, original)
}

func (s scratch) unmount(ctx context.Context) error {
	if mounted, err := s.read(ctx, ""); err != nil || mounted == notMounted {
		return err
	}
	return os.NewSyscallError("unmount", unix.Unmount(s.mountPoint(), 0))
}

// ScratchDir returns the directory on the scratch device for the tasks of a grant, or "" if none is mounted.
// It deletes what earlier owners left, since a machine can change hands and keep its profile. Any goroutine may call it.
func (s *Switcher) ScratchDir(ctx context.Context, epoch uint64) (string, error) {
	device := scratch{s.machine}
	if device.ScratchDevice == "" {
		return "", nil
	}
	if mounted, err := device.read(ctx, ""); err != nil || mounted == notMounted {
		return "", err
	}

	s.sweeping.Lock()
	defer s.sweeping.Unlock()

	own := filepath.Join(device.mountPoint(), "grant-"+strconv.FormatUint(epoch, 10))
	entries, err := os.ReadDir(device.mountPoint())
	for _, found := range entries {
		if path := filepath.Join(device.mountPoint(), found.Name()); path != own && found.Name() != "lost+found" {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	if err = errors.Join(err, os.MkdirAll(own, 0o700), os.Chmod(own, fs.ModeSticky|0o777)); err != nil {
		return "", fmt.Errorf("prepare the scratch directory: %w", err)
	}
	return own, nil
}
