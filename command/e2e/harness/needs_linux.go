package harness

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Skipper is a test that can be skipped.
type Skipper interface {
	Helper()
	Skipf(format string, args ...any)
}

// NeedRoot skips the test without root, and says what root is needed for.
func NeedRoot(t Skipper, purpose string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skipf("needs root, to %s", purpose)
	}
}

// NeedProgram skips the test unless the program is installed, and names the Debian package that has it.
func NeedProgram(t Skipper, name, debianPackage string) {
	t.Helper()
	if _, err := exec.LookPath(systemProgram(name)); err != nil {
		t.Skipf("needs %s, from the package %s", name, debianPackage)
	}
}

// systemProgram looks also where only root's PATH does.
func systemProgram(name string) string {
	for _, dir := range []string{"", "/usr/sbin", "/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return name
}
