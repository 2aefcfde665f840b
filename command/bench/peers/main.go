//go:build linux

// Peers gives Nomad or Kubernetes the work that Twine is compared on, and prints the result as JSON.
// It is a module of its own, so that their libraries stay out of the product's.
//
//	peers nomad|kubernetes PROGRAMS-DIR WORK-JSON
//
// Both peers listen on fixed ports, so the benchmark runs this in a network namespace that has only loopback.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/twine/twine/command/bench/contest"
)

const machinesPerRack, zones = 40, 5

var drivers = map[string]func(*processes, contest.Work) (contest.Result, error){"nomad": runNomad, "kubernetes": runKubernetes}

func main() {
	runtime.LockOSThread() // The peers' processes die with the thread that started them.

	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(arguments []string) error {
	var work contest.Work
	if len(arguments) != 3 || drivers[arguments[0]] == nil || json.Unmarshal([]byte(arguments[2]), &work) != nil {
		return errors.New("usage: peers nomad|kubernetes PROGRAMS-DIR WORK-JSON")
	}

	dir, err := os.MkdirTemp("", "twine-peers-")
	if err != nil {
		return err
	}
	started := &processes{programs: arguments[1], dir: dir}
	result, err := drivers[arguments[0]](started, work)
	if started.stop(); err != nil {
		return fmt.Errorf("%s: %w (its logs are in %s)", arguments[0], err, dir)
	}
	return errors.Join(json.NewEncoder(os.Stdout).Encode(result), os.RemoveAll(dir))
}

func machineName(number int) string { return fmt.Sprint("machine-", number) }

// placeOf returns a machine's zone and rack.
func placeOf(number int) (zone, rack string) {
	return fmt.Sprint("zone", number/machinesPerRack%zones), fmt.Sprint("rack", number/machinesPerRack)
}

func checkPlacements(work contest.Work, placements map[string][]string) error {
	machines := map[string]bool{}
	for number := range work.Machines {
		machines[machineName(number)] = true
	}
	return work.Check(placements, func(name string) bool { return machines[name] })
}
