package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// write sets a control file, and never creates one.
func write(dir, file, value string) error {
	handle, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = handle.WriteString(value)
	return errors.Join(err, handle.Close())
}

// counter reads a number from a file of "NAME VALUE" lines. It is 0 if there is none.
func counter(dir, file, name string) int64 {
	content, _ := os.ReadFile(filepath.Join(dir, file))
	for line := range strings.Lines(string(content)) {
		if text, ok := strings.CutPrefix(line, name+" "); ok {
			value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			return value
		}
	}
	return 0
}

func subgroups(dir string) []string {
	entries, _ := os.ReadDir(dir)

	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
