package month

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
)

const (
	repository = "../../.."
	guidePath  = repository + "/website/docs/first-month.md"

	// packagesVariable names a directory that has both packages already.
	packagesVariable = "TWINE_E2E_PACKAGES"

	// patience bounds one command, which may install a package on every host or reboot each in turn.
	patience = 4 * harness.Patience
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m.Run)) }

func TestTheFirstMonthGoesAsTheGuideSays(t *testing.T) {
	harness.NeedRoot(t, "make namespaces")
	for program, debianPackage := range map[string]string{
		"make": "make", "apt": "apt", "ip": "iproute2", "nsenter": "util-linux", "curl": "curl", "python3": "python3",
	} {
		harness.NeedProgram(t, program, debianPackage)
	}

	guide, err := os.ReadFile(guidePath)
	must(t, err)
	steps, err := stepsIn(string(guide))
	must(t, err)

	r := &reader{room: newRoom(t, addressesIn(string(guide)))}
	r.getPackages()
	for _, next := range steps {
		r.follow(next)
	}
}

// reader does the steps, at the laptop.
type reader struct {
	*room

	// code is the exit code of the last command, and noted the tasks' processes at the act "note the tasks".
	code  int
	noted []harness.Process
}

// getPackages builds the two versions that the guide installs. Without -trimpath, they have most of their code from the cache.
func (r *reader) getPackages() {
	dir := os.Getenv(packagesVariable)
	if dir == "" {
		dir = r.t.TempDir()
		for _, version := range []string{"1.0.0", "1.1.0"} {
			output, err := exec.Command("make", "-C", repository, "deb", "VERSION="+version, "RELEASE="+dir, "RELEASEFLAGS=").CombinedOutput()
			if err != nil {
				r.t.Fatalf("make deb: %v\n%s", err, output)
			}
		}
	}
	r.Launch("cp", r.laptop.dir, nil, "sh", "-c", `cp "$0"/*.deb home/`, dir).Exits(0)
}

func (r *reader) follow(next step) {
	switch {
	case next.file != "":
		r.WriteFile(filepath.Join(r.laptop.dir, "home", next.file), next.content)
	case next.act != "":
		r.act(next)
	case next.eventually:
		r.AwaitWithin(2*harness.Patience, "the guide is right", func() error { return r.run(next) })
	default:
		// After output that differs the month can go on, and show what else has changed.
		if err := r.run(next); err != nil && r.code == 0 {
			r.t.Error(err)
		} else {
			must(r.t, err)
		}
	}
}

// run gives a command what it would have in one long session: the exported variables, and the last exit code.
func (r *reader) run(next step) error {
	const session = `exec 2>&1; touch ~/.session; . ~/.session; trap 'export -p >~/.session' EXIT; (exit %d) && :; %s`

	began, shell := time.Now(), r.onLaptop(fmt.Sprintf(session, r.code, next.command))
	r.AwaitWithin(patience, fmt.Sprintf("the command on line %d has ended", next.line), func() error {
		r.finishKexecs()
		return harness.Expect(!shell.Alive(), "so far, %v", shell)
	})
	r.code = shell.Wait()

	transcript := fmt.Sprintf("line %d, in %.1f s:\n$ %s\n%s", next.line, time.Since(began).Seconds(), next.command, shell.Output())
	if r.code != 0 && !next.mayFail {
		return fmt.Errorf("the exit code is %d on %s", r.code, transcript)
	}
	if line, found := missing(next.output, shell.Output()); found {
		return fmt.Errorf("%q is not in the output on %s", line, transcript)
	}
	r.t.Log(transcript)
	return nil
}

func (r *reader) act(next step) {
	switch what, names, _ := strings.Cut(next.act, ": "); what {
	case "power off":
		for name := range strings.FieldsSeq(names) {
			r.powerOff(r.host(name))
		}
	case "power on":
		for name := range strings.FieldsSeq(names) {
			r.powerOn(r.host(name), oldKernel, kernelArguments)
		}
	case "note the tasks":
		r.noted = r.tasks()
	case "the same tasks run":
		if now := r.tasks(); len(now) == 0 || !slices.Equal(now, r.noted) {
			r.t.Fatalf("line %d: the tasks' processes were %v, and are %v", next.line, r.noted, now)
		}
	default:
		r.t.Fatalf("line %d: there is no act %q", next.line, what)
	}
}
