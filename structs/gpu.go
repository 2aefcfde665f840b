package structs

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// GPU is an amount of GPU in thousandths of a device. In JSON it is a number of devices.
type GPU int64

// WholeGPU is one whole device.
const WholeGPU GPU = 1000

// The limits on GPUs.
const (
	// MaxGPUs bounds the devices of one machine, and so those of one task.
	MaxGPUs = 128
	// maxGPUModels bounds the models that one task may list.
	maxGPUModels = 32
)

// ParseGPU reads a number of devices, such as "0.25", to the nearest thousandth.
func ParseGPU(text string) (GPU, error) {
	devices, unit, err := splitQuantity(text, "a number of GPUs, such as 0.25 or 2")
	switch {
	case err != nil:
		return 0, err
	case unit != "":
		return 0, invalid("%s has a unit, but gpu is a number of devices, such as 0.25 or 2", quote(text))
	case devices > maxCores:
		return 0, invalid("%s is too many GPUs", quote(text))
	case devices > 0 && devices < 0.001:
		return 0, invalid("%s is less than the smallest share of a GPU, 0.001", quote(text))
	}
	return GPU(math.Round(devices * float64(WholeGPU))), nil
}

// Devices returns how many devices a task that asks for g is given.
func (g GPU) Devices() int { return int((g + WholeGPU - 1) / WholeGPU) }

// PerDevice returns what a task that asks for g takes of each of its devices.
func (g GPU) PerDevice() GPU { return min(g, WholeGPU) }

// String returns the number of devices, such as "0.25".
func (g GPU) String() string {
	return strconv.FormatFloat(float64(g)/float64(WholeGPU), 'f', -1, 64)
}

// MarshalJSON writes the number of devices.
func (g GPU) MarshalJSON() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalJSON reads a number of devices, bare or in a string.
func (g *GPU) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseGPU, data, g) }

// GPUDevice is one GPU of a machine.
type GPUDevice struct {
	// Number is the device's index, as nvidia-smi shows it.
	Number int `json:"number"`
	// Model is what a job's gpu_models are matched against.
	Model string `json:"model"`
	// UUID and Memory are unset for a device that an operator declared.
	UUID   string `json:"uuid,omitempty"`
	Memory Bytes  `json:"memory,omitempty"`
}

// AllowsModel reports whether the task may use a device of the model.
func (r *TaskResources) AllowsModel(model string) bool {
	for _, allowed := range r.GPUModels {
		if start, open := strings.CutSuffix(allowed, "*"); allowed == model || (open && strings.HasPrefix(model, start)) {
			return true
		}
	}
	return len(r.GPUModels) == 0
}

var gpuModelPattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9 ._+-]*[A-Za-z0-9._+-])?$`)

// ValidateGPUModel checks the name of a device's model.
func ValidateGPUModel(model string) error {
	if len(model) > MaxNameLength || !gpuModelPattern.MatchString(model) {
		return invalid(`GPU model %s must be 1 to %d letters, digits, spaces, ".", "+", "-" and "_", `+
			"and start with a letter or digit", quote(model), MaxNameLength)
	}
	return nil
}

// ValidateGPU checks what the task asks for of GPUs.
func (r *TaskResources) ValidateGPU() error {
	var p problems
	r.validateGPU(&p, "")
	return p.first()
}

func (r *TaskResources) validateGPU(p *problems, prefix string) {
	checkRange(p, prefix+"gpu", r.GPU, 0, MaxGPUs*WholeGPU)
	if r.GPU > WholeGPU && r.GPU%WholeGPU != 0 {
		p.invalid(prefix+"gpu", "is %s; it must be a share of one device, such as 0.25, or a whole number", r.GPU)
	}
	if r.GPU == 0 && len(r.GPUModels) > 0 {
		p.invalid(prefix+"gpu", "is not set, so gpu_models would mean nothing; say how many GPUs a task needs")
	}

	if p.fits(prefix+"gpu_models", len(r.GPUModels), maxGPUModels, "entries") {
		for _, model := range r.GPUModels {
			if start, open := strings.CutSuffix(model, "*"); open && start != "" {
				model = start
			}
			p.add(prefix+"gpu_models", ValidateGPUModel(model))
		}
	}
}

// validateGPUEnv refuses the variables that the agent would have to overwrite.
func (s *TaskSpec) validateGPUEnv(p *problems) {
	wantsGPU := s.Resources.GPU > 0
	if value, set := s.Env["CUDA_VISIBLE_DEVICES"]; set && (wantsGPU || !slices.Contains([]string{"", "-1"}, value)) {
		p.invalid("env.CUDA_VISIBLE_DEVICES", "cannot be set: Twine sets it to the devices that resources.gpu asks for")
	}
	if value, set := s.Env["CUDA_DEVICE_ORDER"]; set && wantsGPU && value != "PCI_BUS_ID" {
		p.invalid("env.CUDA_DEVICE_ORDER", "can only be PCI_BUS_ID, the order in which the task's devices are numbered")
	}
}

// ValidateGPUs checks the devices of a machine.
func ValidateGPUs(devices []GPUDevice) error {
	var p problems
	if !p.fits("gpus", len(devices), MaxGPUs, "devices") {
		return p.first()
	}

	next := 0
	for _, device := range devices {
		if device.Number < next || device.Number >= MaxGPUs {
			p.invalid("gpus", "has the number %d; numbers must rise, and be from 0 to %d", device.Number, MaxGPUs-1)
		}
		next = device.Number + 1

		p.add("gpus", ValidateGPUModel(device.Model))
		p.checkFact("gpus", device.UUID)
		checkRange(&p, "gpus", device.Memory, 0, MaxMemory)
	}
	return p.first()
}
