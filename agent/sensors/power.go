package sensors

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// The least time between two questions to a sensor that is slow to answer.
const (
	meterInterval = 250 * time.Millisecond
	gpuInterval   = 2 * time.Second
)

// MicrowattsPerUnit converts the kernel's unit of power to structs.Watts.
const MicrowattsPerUnit = 1_000_000 / int64(structs.Watt)

// Figure is what one sensor says. The zero value is that of a sensor which is missing, or has yet to answer.
type Figure struct {
	Watts structs.Watts
	Known bool
	// Problem says why a sensor that is there has no figure.
	Problem string
}

func failed(format string, arguments ...any) Figure {
	return Figure{Problem: fmt.Sprintf(format, arguments...)}
}

// Readings are what the sensors say at one time. Nobody has judged whether that can be so.
type Readings struct {
	// Meter is the whole machine, RAPL its processors and memory, and GPUs all its GPUs.
	Meter, RAPL, GPUs Figure
	// Packages has the processors' parts of RAPL, by their zones' directories.
	Packages map[string]structs.Watts
	// Network is the load of the busiest link, up to structs.FullLoad.
	Network int
}

// Power reads a machine's power sensors. It is for one goroutine.
type Power struct {
	meter, gpus *slowSensor
	rapl        rapl
	links       links
}

// NewPower returns the sensors in the sysfs under root, and with gpus also nvidia-smi.
func NewPower(root string, gpus bool) *Power {
	power := &Power{rapl: rapl{root: root}, links: links{root: root}}
	power.meter = &slowSensor{name: "the power meter", interval: meterInterval, ask: func(context.Context) Figure { return readMeter(root) }}
	if gpus {
		power.gpus = &slowSensor{name: "nvidia-smi", interval: gpuInterval, ask: readGPUs}
	}
	return power
}

// Read waits for no slow sensor. Rates are those since the last call.
func (p *Power) Read(ctx context.Context, now time.Time) (readings Readings) {
	readings.RAPL, readings.Packages = p.rapl.read(now)
	readings.Network = p.links.read(now)
	readings.Meter = p.meter.read(ctx, now)
	if p.gpus != nil {
		readings.GPUs = p.gpus.read(ctx, now)
	}
	return readings
}

// ReadNumber reads a file of sysfs that holds one.
func ReadNumber(dir, file string) (int64, error) {
	path := filepath.Join(dir, file)
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}

	number, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, which is no number", path, content)
	}
	return number, nil
}

func nameOf(dir string) string {
	content, _ := os.ReadFile(filepath.Join(dir, "name"))
	return strings.TrimSpace(string(content))
}

// entries returns the paths in a directory whose names have a prefix. One that is missing has none.
func entries(dir, prefix string) (paths []string) {
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
