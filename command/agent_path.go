package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// parsePath refuses what an unset shell variable leaves, rather than take it for the default.
func parsePath(text string) (string, error) {
	if text == "" {
		return "", errors.New("the path is empty")
	}
	return text, nil
}

func parseWholeDir(text string) (string, error) { return parsePathOf(text, fs.ModeDir, "a directory") }

func parseWholeFile(text string) (string, error) { return parsePathOf(text, 0, "a file") }

func parsePathOf(text string, kind fs.FileMode, noun string) (string, error) {
	if _, err := parsePath(text); err != nil {
		return "", err
	}

	switch info, err := os.Stat(text); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%q does not exist", text)
	case err != nil:
		return "", err
	case info.Mode().Type() != kind:
		return "", fmt.Errorf("%q is not %s", text, noun)
	}
	return filepath.Abs(text)
}

// parseProgram refuses at the start what would otherwise cordon the machine.
func parseProgram(text string) (string, error) {
	if _, err := parsePath(text); err != nil {
		return "", err
	}
	path, err := filepath.Abs(text)
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return "", fmt.Errorf("it must be the path of a program, with no arguments: %w", err)
	}
	return path, nil
}
