package volume

import (
	"syscall"
	"testing"

	"github.com/twine/twine/structs"
)

func TestAFileSystemIsMeasuredInFragments(t *testing.T) {
	if size := sizeOf(&syscall.Statfs_t{Blocks: 1 << 18, Frsize: 4 << 10, Bsize: 1 << 20}); size != structs.GiB {
		t.Errorf("its size is %s", size)
	}
}
