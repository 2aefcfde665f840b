package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	gpuFileName   = "gpus.json"
	gpuFileFormat = 1
)

// gpus are the devices that the machine offers.
type gpus struct {
	devices []structs.GPUDevice
	// warning says why they may not be the devices that it has.
	warning string
	// declared says that the operator chose them, so the machine may have others.
	declared bool
}

// findGPUs returns the devices that the operator declared, or else those that detect
// finds. When it fails the last list stands: after an upgrade of the driver's
// libraries nvidia-smi fails until a reboot, while the tasks on the devices go on.
func findGPUs(ctx context.Context, config Config, detect func(context.Context) ([]structs.GPUDevice, error)) (gpus, error) {
	if config.GPUs != nil {
		return gpus{devices: config.GPUs, declared: true}, nil
	}

	path := filepath.Join(config.DataDir, gpuFileName)
	last, err := readGPUs(path)
	if err != nil {
		return gpus{}, err
	}

	devices, err := detect(ctx)
	found := gpus{devices: devices}
	switch {
	case ctx.Err() != nil:
		return gpus{devices: last}, nil //nolint:nilerr // What a stop cuts short says nothing of the devices.
	case err != nil && len(last) > 0:
		found = gpus{devices: last, warning: fmt.Sprintf("it offers the GPUs that it last found, because %v", err)}
	case err != nil:
		found.warning = fmt.Sprintf("it offers no GPUs, because %v", err)
	case len(devices) < len(last):
		found.warning = fmt.Sprintf("it had %d GPUs, and now finds %d", len(last), len(devices))
	}

	if found.warning != "" {
		config.Logger.Warn("this machine's GPUs need a look; restart the agent once nvidia-smi lists them, or use -gpu",
			"reason", found.warning)
	}
	if !slices.Equal(found.devices, last) {
		if err := durable.WriteJSON(path, gpuFile{Format: gpuFileFormat, GPUs: found.devices}); err != nil {
			config.Logger.Warn("cannot remember the machine's GPUs", "error", err)
		}
	}
	return found, nil
}

// gpuFile holds what nvidia-smi last listed.
type gpuFile struct {
	Format int                 `json:"format"`
	GPUs   []structs.GPUDevice `json:"gpus"`
}

// readGPUs takes a damaged file for an empty one, since the devices can be detected again.
func readGPUs(path string) ([]structs.GPUDevice, error) {
	file, err := durable.ReadJSON[gpuFile](path, gpuFileFormat)
	if errors.Is(err, durable.ErrNewer) {
		return nil, err
	}
	if structs.ValidateGPUs(file.GPUs) != nil {
		file.GPUs = nil
	}
	return file.GPUs, nil
}

// describe adds the devices to a machine's facts.
func (g gpus) describe(facts *structs.Facts) {
	facts.GPUs, facts.Capacity.GPU = g.devices, structs.GPU(len(g.devices))*structs.WholeGPU
	if g.warning != "" {
		facts.Warnings = append(facts.Warnings, strings.ToValidUTF8(g.warning[:min(len(g.warning), structs.MaxFactBytes)], ""))
	}
}

// check refuses a run whose devices have gone or changed since it was placed.
// CUDA would show it none, and many programs then go on without a word on the CPU.
func (g gpus) check(launch reconcile.Launch) error {
	for _, number := range launch.GPUs {
		at := slices.IndexFunc(g.devices, func(device structs.GPUDevice) bool { return device.Number == number })
		switch {
		case at < 0:
			return fmt.Errorf("the machine no longer has GPU %d", number)
		case !launch.Spec.Resources.AllowsModel(g.devices[at].Model):
			return fmt.Errorf("GPU %d is now of model %s", number, g.devices[at].Model)
		}
	}
	return nil
}

// setVariables tells a task its devices. Wherever there may be any, a task that was given none sees none.
func (g gpus) setVariables(env map[string]string, numbers []int) {
	if len(g.devices) == 0 && g.warning == "" && !g.declared {
		return
	}

	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	env["TWINE_GPUS"] = strings.Join(texts, ",")
	env["CUDA_VISIBLE_DEVICES"] = env["TWINE_GPUS"]

	// CUDA's own order is fastest first, and nvidia-smi's is by bus.
	if len(numbers) > 0 {
		env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
	}
}
