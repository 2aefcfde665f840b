package vault

import (
	"os"

	"golang.org/x/sys/unix"
)

func inMemory(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && system.Type == unix.TMPFS_MAGIC
}

func isOwnDir(dir string) bool {
	var info unix.Stat_t
	return unix.Lstat(dir, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR && int(info.Uid) == os.Geteuid()
}
