package sensors

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// meterName is that of the ACPI driver. Other devices with a power1 measure a processor, a GPU or one supply.
	meterName = "power_meter"
	// maxAveraging is the longest average that still shows a surge in time.
	maxAveraging = 10 * time.Second
)

// readMeter takes the highest of several meters, since one may measure a part of what another does.
func readMeter(root string) (highest Figure) {
	for _, device := range entries(filepath.Join(root, "sys/class/hwmon"), "hwmon") {
		// Older kernels have the files in the ACPI device's own directory.
		for _, dir := range []string{device, filepath.Join(device, "device")} {
			if nameOf(dir) != meterName {
				continue
			}
			figure := readMeterIn(dir)
			if figure != (Figure{}) && (!highest.Known || figure.Known && figure.Watts > highest.Watts) {
				highest = figure
			}
		}
	}
	return highest
}

func readMeterIn(dir string) Figure {
	microwatts, err := ReadNumber(dir, "power1_input")
	if errors.Is(err, fs.ErrNotExist) {
		if milliseconds, _ := ReadNumber(dir, "power1_average_interval"); milliseconds > maxAveraging.Milliseconds() {
			return failed("the power meter averages over %d ms; set %s to %d or less",
				milliseconds, filepath.Join(dir, "power1_average_interval"), maxAveraging.Milliseconds())
		}
		microwatts, err = ReadNumber(dir, "power1_average")
	}

	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Figure{}
	case err != nil:
		return failed("the power meter cannot be read: %v", err)
	}
	return Figure{Watts: structs.Watts(microwatts / MicrowattsPerUnit), Known: true}
}
