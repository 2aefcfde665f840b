//go:build !linux

package volume

import (
	"io/fs"

	"github.com/twine/twine/structs"
)

func fileSystemSize(string) structs.Bytes { return 0 }

func onDisk(info fs.FileInfo) structs.Bytes { return structs.Bytes(info.Size()) }
