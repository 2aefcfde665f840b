package harness

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	module = "github.com/twine/twine"

	// binaryVariable names a twine binary to use in place of a fresh build.
	binaryVariable = "TWINE_E2E_BINARY"
	// janitorVariable makes a copy of this program the janitor of the directory that it names.
	janitorVariable = "TWINE_E2E_JANITOR"
)

// workDir holds the binary and every cluster's directory.
var workDir string

// Main calls run, within which clusters may be made, and returns the program's exit code.
// Call it first in main or TestMain: it starts a copy of the program as a janitor, which
// cleans up even after a panic, a timeout or SIGKILL.
func Main(run func() int) int {
	if dir := os.Getenv(janitorVariable); dir != "" {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the program, however that ends.
		return exitCode(removeEverything(dir))
	}

	finish, err := prepare()
	if err != nil {
		return exitCode(err)
	}
	code := run()
	return max(code, exitCode(finish()))
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "harness:", err)
	return 1
}

func prepare() (finish func() error, err error) {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err == nil {
		parent, err = filepath.Abs(parent)
	}
	if err == nil {
		err = checkOpenToTasks(parent)
	}
	if err == nil {
		workDir, err = makeOpenDir(parent, "twine-e2e-")
	}
	if err != nil {
		return nil, fmt.Errorf("make a directory to work in: %w", err)
	}

	janitor := exec.Command("/proc/self/exe")
	janitor.Env = append(os.Environ(), janitorVariable+"="+workDir)
	janitor.Stderr = os.Stderr
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	lifeline, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the janitor: %w", err), os.Remove(workDir))
	}
	return func() error { return errors.Join(lifeline.Close(), janitor.Wait()) }, nil
}

// checkOpenToTasks matters to root, whose tasks run as other users.
func checkOpenToTasks(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case err != nil || os.Geteuid() != 0:
		return err
	case info.Mode()&0o011 != 0o011:
		return fmt.Errorf("other users cannot pass through %s; set TMPDIR to a directory that they can reach", dir)
	case dir == "/":
		return nil
	}
	return checkOpenToTasks(filepath.Dir(dir))
}

func makeOpenDir(parent, prefix string) (string, error) {
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o711)
}

// binary builds twine, once.
var binary = sync.OnceValues(func() (string, error) {
	if workDir == "" {
		return "", errors.New("clusters can be made only inside harness.Main")
	}
	if path := os.Getenv(binaryVariable); path != "" {
		return filepath.Abs(path)
	}

	path := filepath.Join(workDir, "twine")
	if _, err := goTool("build", "-buildvcs=false", "-o", path, module); err != nil {
		return "", err
	}
	return path, dependOnSources()
})

// dependOnSources reads the product's directories. That is how "go test" learns
// that a cached result is stale, since the tests import little of the product.
func dependOnSources() error {
	const ownDirs = "{{if and .Module .Module.Main}}{{.Dir}}{{end}}"
	dirs, err := goTool("list", "-buildvcs=false", "-deps", "-f", ownDirs, module)
	if err != nil {
		return err
	}

	for dir := range strings.Lines(dirs) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
}

func goTool(arguments ...string) (string, error) {
	var complaints strings.Builder
	command := exec.Command("go", arguments...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	command.Stderr = &complaints

	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", arguments[0], err, &complaints)
	}
	return string(output), nil
}
