//go:build !linux

package image

import (
	"errors"
	"io"
)

func freePercent(string) int { return 100 }

func syncFileSystem(string) error { return errors.ErrUnsupported }

func extract(io.Reader, string, bool) error { return errors.ErrUnsupported }

func markImplied(string, []string) error { return nil }

func hiddenDirs([]string) (map[string]string, error) { return map[string]string{}, nil }

func copyDirs(string, map[string]string) error { return nil }

func lowestShown([]string) int { return 0 }
