// Package durable owns how a member's own files are kept: each is replaced whole, outlasts a power cut, and states its
// format, so that a release can refuse what a newer one wrote. It must not know what they hold. It is not a public interface.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// WriteFile replaces a file. The library syncs the content, but not the rename.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	if err := atomicwriter.WriteFile(path, content, mode); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync flushes files and directories. A new name outlasts a power cut only once the directory that has it is flushed.
func Sync(paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
