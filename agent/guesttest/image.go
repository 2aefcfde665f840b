package guesttest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The marks part the script's output from the kernel's on the one console.
const (
	beginMark = "guest-script-begins"
	endMark   = "guest-script-ended"
)

// initScript is process 1. The script is its child, so that it reaps orphans while it waits.
const initScript = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
chmod 755 / /bin /bin/* /etc /var /var/lib
chmod 644 /etc/*
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
ln -s /proc/self/fd/1 /dev/stdout
ln -s /proc/self/fd/2 /dev/stderr
echo ` + beginMark + `
sh /script </dev/null 2>&1
echo ` + endMark + ` $?
# Setting the terminal waits until all its output has left.
stty sane
poweroff -f
`

func (g *Guest) layOut() {
	g.t.Helper()
	for _, dir := range []string{"bin", "dev", "etc", "proc", "sys", "tmp", "var/lib"} {
		g.check(os.MkdirAll(filepath.Join(g.root, dir), 0o755))
	}

	path, err := exec.LookPath("busybox")
	g.check(err)
	busybox, err := os.ReadFile(path)
	g.check(err)

	g.write("bin/busybox", busybox, 0o755)
	g.write("init", []byte(initScript), 0o755)
	g.write("etc/passwd", []byte("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"), 0o644)
	g.write("etc/group", []byte("root:x:0:\nnogroup:x:65534:\n"), 0o644)
}

func (g *Guest) write(path string, content []byte, mode fs.FileMode) {
	g.t.Helper()
	g.check(os.MkdirAll(filepath.Dir(filepath.Join(g.root, path)), 0o755))
	g.check(os.WriteFile(filepath.Join(g.root, path), content, mode))
}

// pack returns the path of an initial file system with all the files of a directory.
func (g *Guest) pack(dir string) string {
	g.t.Helper()
	var paths []string
	g.check(fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))

	image := dir + ".cpio"
	cpio := exec.Command("cpio", "--create", "--format=newc", "--owner=0:0", "--quiet", "-O", image)
	cpio.Dir, cpio.Stdin = dir, strings.NewReader(strings.Join(paths, "\n"))
	if output, err := cpio.CombinedOutput(); err != nil {
		g.t.Fatalf("pack the guest's files: %v\n%s", err, output)
	}
	return image
}

func (g *Guest) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatalf("prepare the guest: %v", err)
	}
}
