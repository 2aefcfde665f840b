package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Disk is a small file system that holds one member's data dir.
type Disk struct {
	cluster *Cluster
	ballast string
}

// MountDisk moves the data dir of a member that has not started onto a tmpfs of so many MiB. It needs root.
func (m *Member) MountDisk(mebibytes int) *Disk {
	m.cluster.t.Helper()

	dir := filepath.Join(m.dir, "disk")
	m.cluster.check(os.Mkdir(dir, 0o711))
	m.cluster.check(syscall.Mount("twine-e2e", dir, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=711", mebibytes)))

	m.DataDir = filepath.Join(dir, "data")
	return &Disk{cluster: m.cluster, ballast: filepath.Join(dir, "ballast")}
}

// Fill takes all the room that is left.
func (d *Disk) Fill() {
	d.cluster.t.Helper()

	file, err := os.OpenFile(d.ballast, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	d.cluster.check(err)
	defer func() { _ = file.Close() }()

	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.cluster.check(err)
	}
}

// Free gives back the room that Fill took.
func (d *Disk) Free() {
	d.cluster.t.Helper()
	d.cluster.check(os.Remove(d.ballast))
}

// MakeReadOnly has the data dir refuse writes until mend is called. A file system with open files cannot be
// remounted so, which is why a read-only mount covers it.
func (d *Disk) MakeReadOnly() (mend func()) {
	d.cluster.t.Helper()

	dir := filepath.Dir(d.ballast)
	d.cluster.check(syscall.Mount(dir, dir, "", syscall.MS_BIND, ""))
	d.cluster.check(syscall.Mount("", dir, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	return func() { d.cluster.check(syscall.Unmount(dir, syscall.MNT_DETACH)) }
}
