package command

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/twine/twine/api"
)

// configDir returns where the CLI keeps the user's settings. It may not exist.
func configDir() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("find the user's configuration directory: %w", err)
	}
	return filepath.Join(dir, "twine"), nil
}

func loginFile() (string, error) {
	dir, err := configDir()
	return filepath.Join(dir, "config.json"), err
}

// configInUse returns the file that commands take their cluster from, leaving a -dev agent aside.
func configInUse() (string, error) {
	if path := os.Getenv(configVariable); path != "" {
		return path, nil
	}
	return loginFile()
}

func storeLogin(config api.Config) (path string, err error) {
	if path, err = loginFile(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, writeConfigFile(path, config, 0o600)
}

// rewriteConfig keeps the file's mode, and a link that leads to it.
func rewriteConfig(path string, config api.Config) error {
	if err := config.Validate(); err != nil {
		return err
	}

	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return writeConfigFile(path, config, info.Mode().Perm())
}

func writeConfigFile(path string, config api.Config, mode fs.FileMode) error {
	var text bytes.Buffer
	if err := printConfig(&text, config); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, text.Bytes(), mode)
}

func printConfig(w io.Writer, config api.Config) error {
	text, err := encodeJSON(config, "  ")
	if err == nil {
		_, err = fmt.Fprintln(w, text)
	}
	return err
}
