package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twine/twine/command/bench/contest"
)

const (
	nomad      = "Nomad"
	kubernetes = "Kubernetes"
)

func isPeer(system string) bool { return system == nomad || system == kubernetes }

// peers is the program that drives them, and the directory that has theirs.
type peers struct{ driver, programs string }

// buildPeers needs the top of the source tree to be the working directory.
func buildPeers(t *trial, programs string) peers {
	if programs == "" {
		return peers{}
	}

	programs, err := filepath.Abs(programs)
	t.check(err)
	dir, err := os.MkdirTemp("", "twine-bench-")
	t.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })

	t.Logf("Building the peers' driver.")
	build := exec.Command("go", "build", "-C", "command/bench/peers", "-o", dir, ".")
	build.Stderr = t.log
	t.check(build.Run())
	return peers{driver: filepath.Join(dir, "peers"), programs: programs}
}

// run gives the peer a network namespace with only loopback, so that it can reach nothing else.
func (p peers) run(t *trial, system string, work contest.Work) (result contest.Result) {
	text, err := json.Marshal(work)
	t.check(err)

	command := exec.Command("unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		p.driver, strings.ToLower(system), p.programs, string(text))
	command.Stderr = t.log
	output, err := command.Output()
	t.check(err)
	t.check(json.Unmarshal(output, &result))
	return result
}
