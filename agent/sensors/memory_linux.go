package sensors

import (
	"github.com/prometheus/procfs"

	"github.com/twine/twine/structs"
)

// AvailableMemory returns what the kernel reckons that it could still give out, or nil if it does not say.
func AvailableMemory() *structs.Bytes {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return nil
	}
	return new(structs.Bytes(*info.MemAvailableBytes))
}
