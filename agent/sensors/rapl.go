package sensors

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// zonePrefix leaves out intel-rapl-mmio, which shows the same packages again. AMD's zones have this name too.
const zonePrefix = "intel-rapl:"

// rapl turns energy counters into power.
type rapl struct {
	root string

	at          time.Time
	microjoules map[string]int64
}

// zones says of each zone that counts whether it is a package. Core and uncore
// are within a package and psys is around it, but dram is beside it, although it is a subzone.
func (r *rapl) zones() (dirs []string, isPackage map[string]bool) {
	isPackage = map[string]bool{}
	for _, dir := range entries(filepath.Join(r.root, "sys/class/powercap"), zonePrefix) {
		if name := nameOf(dir); name == "dram" || strings.HasPrefix(name, "package-") {
			dirs, isPackage[dir] = append(dirs, dir), name != "dram"
		}
	}
	return dirs, isPackage
}

func (r *rapl) read(now time.Time) (Figure, map[string]structs.Watts) {
	before, passed := r.microjoules, now.Sub(r.at)
	r.at, r.microjoules = now, map[string]int64{}

	dirs, isPackage := r.zones()
	for _, dir := range dirs {
		count, err := ReadNumber(dir, "energy_uj")
		if err != nil {
			return failed("RAPL cannot be read: %v", err), nil
		}
		r.microjoules[dir] = count
	}

	var total structs.Watts
	packages := map[string]structs.Watts{}
	for _, dir := range dirs {
		earlier, counted := before[dir]
		if !counted || passed < time.Millisecond {
			return Figure{}, nil
		}

		used := r.microjoules[dir] - earlier
		if used < 0 {
			span, _ := ReadNumber(dir, "max_energy_range_uj")
			used += span
		}

		// Some processors list a dram zone that never counts.
		switch watts := structs.Watt.Part(used, passed.Microseconds()); {
		case used < 0:
			return failed("the RAPL counter of %s has gone back, and not by its range", filepath.Base(dir)), nil
		case used == 0 && isPackage[dir]:
			return failed("the RAPL counter of %s stands still", filepath.Base(dir)), nil
		case isPackage[dir]:
			total, packages[dir] = total+watts, watts
		default:
			total += watts
		}
	}

	if len(packages) == 0 {
		return Figure{}, nil
	}
	return Figure{Watts: total, Known: true}, packages
}
