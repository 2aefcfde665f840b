package volume

import (
	"io/fs"
	"syscall"

	"github.com/twine/twine/structs"
)

// fileSystemSize returns 0 if it cannot tell.
func fileSystemSize(dir string) structs.Bytes {
	var system syscall.Statfs_t
	_ = syscall.Statfs(dir, &system)
	return sizeOf(&system)
}

// sizeOf goes by Frsize. Bsize is only the best size of a transfer, which may be far larger.
func sizeOf(system *syscall.Statfs_t) structs.Bytes {
	return structs.Bytes(system.Blocks) * structs.Bytes(system.Frsize)
}

func onDisk(info fs.FileInfo) structs.Bytes {
	const blockBytes = 512
	stat, _ := info.Sys().(*syscall.Stat_t)
	return structs.Bytes(stat.Blocks) * blockBytes
}
