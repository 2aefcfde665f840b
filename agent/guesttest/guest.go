// Package guesttest runs programs as root in a QEMU guest, for tests of what the
// machine at hand lacks or must not have changed, such as cgroup v2.
//
// The guest has busybox, and no network that leads anywhere. The package knows nothing of Twine.
package guesttest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// KernelVariable names the environment variable that holds the path of an x86-64 kernel image.
const KernelVariable = "TWINE_TEST_KERNEL"

// timeLimit ends a guest that hangs. Two of them fit in the time that a package's tests have.
const timeLimit = 9 * time.Minute

// Guest is a machine that has not booted yet.
type Guest struct {
	t      testing.TB
	kernel string
	root   string
}

// New returns a guest, or skips the test and names what is missing.
func New(t testing.TB) *Guest {
	t.Helper()
	kernel := os.Getenv(KernelVariable)
	if kernel == "" {
		t.Skipf("needs a kernel image in $%s, such as that of Debian's linux-image-cloud-amd64", KernelVariable)
	}
	need(t, map[string]string{"qemu-system-x86_64": "qemu-system-x86", "busybox": "busybox-static", "cpio": "cpio"})

	guest := &Guest{t: t, kernel: kernel, root: filepath.Join(t.TempDir(), "root")}
	guest.layOut()
	return guest
}

// need skips the test unless each program, which comes with the Debian package beside it, is installed.
func need(t testing.TB, programs map[string]string) {
	t.Helper()
	for program, from := range programs {
		if _, err := findProgram(program); err != nil {
			t.Skipf("needs %s, from Debian's %s", program, from)
		}
	}
}

func findProgram(name string) (string, error) {
	if path, err := exec.LookPath("/usr/sbin/" + name); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// AddProgram builds a main package as the guest's /bin/NAME.
func (g *Guest) AddProgram(name, pkg string) {
	g.t.Helper()
	g.build(name, pkg, "build", "-buildvcs=false")
}

// AddTests builds the tests of a package, such as ".", as the guest's /bin/NAME.
// They are built anew, since the running binary may need libraries that the guest lacks.
func (g *Guest) AddTests(name, pkg string) {
	g.t.Helper()
	g.build(name, pkg, "test", "-c", "-vet=off")
}

func (g *Guest) build(name, pkg string, command ...string) {
	g.t.Helper()
	build := exec.Command("go", append(command, "-ldflags=-s", "-o", filepath.Join(g.root, "bin", name), pkg)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOFLAGS=")
	if output, err := build.CombinedOutput(); err != nil {
		g.t.Fatalf("build %s for the guest: %v\n%s", pkg, err, output)
	}
}

// Run boots the guest, runs a shell script and powers off. It returns the script's
// output and exit code, and fails the test if the script did not finish.
func (g *Guest) Run(script string) (output string, code int) {
	g.t.Helper()
	g.write("script", []byte(script), 0o644)
	return g.boot("-no-reboot", "-initrd", g.pack(g.root))
}

func (g *Guest) boot(options ...string) (output string, code int) {
	g.t.Helper()
	output, code, err := g.tryBoot(options...)
	g.check(err)
	return output, code
}

// tryBoot fails if the script does not end.
func (g *Guest) tryBoot(options ...string) (output string, code int, err error) {
	ctx, cancel := context.WithTimeout(g.t.Context(), timeLimit)
	defer cancel()

	// Plain emulation works everywhere, also inside another virtual machine. With one thread, the emulated CPUs cannot race.
	// A kernel that is starved while it checks its timer would panic.
	console, err := exec.CommandContext(ctx, "qemu-system-x86_64", append(options,
		"-accel", "tcg,thread=single", "-m", "1024", "-nodefaults", "-display", "none", "-serial", "stdio",
		"-kernel", g.kernel, "-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off no_timer_check",
	)...).CombinedOutput()

	text := strings.ReplaceAll(string(console), "\r", "")
	_, rest, _ := strings.Cut(text, beginMark+"\n")
	output, rest, _ = strings.Cut(rest, endMark+" ")
	digits, _, _ := strings.Cut(rest, "\n")
	code, codeErr := strconv.Atoi(digits)
	if codeErr != nil {
		return "", 0, fmt.Errorf("the guest did not finish its script (%w):\n%s", cmp.Or(ctx.Err(), err, codeErr), text)
	}
	return output, code, nil
}
