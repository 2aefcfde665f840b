package command

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/urfave/cli/v3"
)

// openOut returns where -out leads, or nil. finish removes the file if the command has failed.
func openOut(cmd *cli.Command, out *console) (_ io.Writer, finish func(error) error, _ error) {
	path, nothing := cmd.String("out"), func(err error) error { return err }
	switch path {
	case "":
		return nil, nothing, nil
	case "-":
		return out.out, nothing, nil
	}

	file, err := createNew(path)
	if err != nil {
		return nil, nil, err
	}

	return file, func(err error) error {
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			_ = os.Remove(path) // It holds nothing of use.
		}
		return err
	}, nil
}

// createNew makes a file that only its owner can read. One that exists may hold what cannot be had again.
func createNew(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists: remove it, or name another file", path)
	}
	return file, err
}
