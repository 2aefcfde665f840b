package supervisor

import (
	"os"
	"path/filepath"

	"github.com/twine/twine/agent/driver"
)

// A run's API configuration lies beside its directory: a task that serves or archives
// its own files does not give its token away, and cannot put a link in the file's place.
const (
	apiDirSuffix  = ".api"
	apiConfigFile = "config.json"
)

// writeAPIConfig also links this program there, so that the task has a CLI wherever Twine is installed.
func (r *run) writeAPIConfig(taskDir string, user *driver.User) error {
	config, dir := r.record.intent.APIConfig, taskDir+apiDirSuffix
	if config == nil {
		return nil
	}

	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o711); err != nil {
		return err
	}
	// The mode must not depend on the umask.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}

	path := filepath.Join(dir, apiConfigFile)
	if err := os.WriteFile(path, config, 0o400); err != nil {
		return err
	}
	if user != nil {
		if err := os.Chown(path, int(user.UID), int(user.GID)); err != nil {
			return err
		}
	}

	return supplyProgram(filepath.Join(dir, programName), user)
}

func (r *run) addAPIVariables(variables map[string]string, taskDir string) {
	if dir := taskDir + apiDirSuffix; r.record.intent.APIConfig != nil {
		variables["TWINE_CONFIG"] = filepath.Join(dir, apiConfigFile)
		variables["PATH"] += ":" + dir
	}
}
