package container

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

var resources = map[string]int{
	"core": unix.RLIMIT_CORE, "memlock": unix.RLIMIT_MEMLOCK, "nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC,
	"stack": unix.RLIMIT_STACK,
}

// rlimits takes -1 for the most that this process can give.
func rlimits(wanted map[string]int) (limits []specs.POSIXRlimit, err error) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		limit := highestLimit(resources[name])
		if asked := wanted[name]; asked >= 0 && uint64(asked) > limit {
			return nil, fmt.Errorf("ulimits has %d for %s, and the most that this machine's agent can give is %d", asked, name, limit)
		} else if asked >= 0 {
			limit = uint64(asked)
		}
		limits = append(limits, specs.POSIXRlimit{Type: "RLIMIT_" + strings.ToUpper(name), Soft: limit, Hard: limit})
	}
	return limits, nil
}

func highestLimit(resource int) uint64 {
	var own unix.Rlimit
	if !slices.Contains(heldCapabilities(), "SYS_RESOURCE") && unix.Getrlimit(resource, &own) == nil {
		return own.Max
	}

	if resource == unix.RLIMIT_NOFILE {
		text, _ := os.ReadFile("/proc/sys/fs/nr_open")
		if most, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			return most
		}
	}
	return unix.RLIM_INFINITY
}
