//go:build !linux

package sensors

import "github.com/twine/twine/structs"

// AvailableMemory is known only on Linux.
func AvailableMemory() *structs.Bytes { return nil }
