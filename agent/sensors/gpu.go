package sensors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// gpuPatience allows for a driver that must first wake each of many devices.
	gpuPatience  = 30 * time.Second
	maxGPUOutput = 64 << 10
)

// The name comes last, so that a comma in it shifts nothing.
var gpuQuery = []string{"--query-gpu=index,uuid,memory.total,name", "--format=csv,noheader,nounits"}

// DetectGPUs asks nvidia-smi for the machine's devices. Without that program there are none.
func DetectGPUs(ctx context.Context) ([]structs.GPUDevice, error) {
	output, err := askSMI(ctx, gpuQuery)
	if err != nil {
		return nil, err
	}
	return parseGPUs(output)
}

// askSMI returns what nvidia-smi prints, which is nothing if it is not installed.
func askSMI(ctx context.Context, query []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gpuPatience)
	defer cancel()

	command := exec.CommandContext(ctx, "nvidia-smi", query...)
	if errors.Is(command.Err, exec.ErrNotFound) {
		return "", nil
	}

	var stdout, stderr cappedText
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second

	// One that is stuck in the driver outlives SIGKILL, and is not waited for.
	ended := make(chan error, 1)
	go func() { ended <- command.Run() }()

	select {
	case <-ctx.Done():
		return "", fmt.Errorf("nvidia-smi gave no answer in %s: %w", gpuPatience, ctx.Err())
	case err := <-ended:
		if stdout.full {
			return "", fmt.Errorf("nvidia-smi printed more than %d bytes", maxGPUOutput)
		}
		if err != nil {
			complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()+stdout.String()), "\n")
			return "", fmt.Errorf("nvidia-smi failed with %w: %.100q", err, complaint)
		}
		return stdout.String(), nil
	}
}

// cappedText refuses a write past maxGPUOutput, which closes the writer's pipe.
type cappedText struct {
	strings.Builder

	full bool
}

func (t *cappedText) Write(data []byte) (int, error) {
	if t.full = t.Len()+len(data) > maxGPUOutput; t.full {
		return 0, errors.New("too much output")
	}
	return t.Builder.Write(data)
}

var (
	// Memory is in MiB, or is a remark such as "[N/A]" where the device has none of its own.
	gpuLine    = regexp.MustCompile(`^(\d{1,3}), ([^,]+), (?:(\d{1,9})|\[[^,]*\]), (.+)$`)
	notInModel = regexp.MustCompile(`[^A-Za-z0-9._+]+`)
)

// parseGPUs takes all the lines or none, since a line that was skipped would be a device that vanished.
func parseGPUs(output string) ([]structs.GPUDevice, error) {
	var devices []structs.GPUDevice
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}

		// A device that has failed is listed with a remark in place of its name.
		fields := gpuLine.FindStringSubmatch(line)
		if fields == nil || strings.HasPrefix(fields[4], "[") {
			return nil, fmt.Errorf("nvidia-smi printed %.100q, which describes no working GPU", line)
		}

		number, _ := strconv.Atoi(fields[1])
		mebibytes, _ := strconv.Atoi(fields[3])
		devices = append(devices, structs.GPUDevice{
			Number: number, UUID: fields[2], Memory: structs.Bytes(mebibytes) * structs.MiB, Model: modelOf(fields[4]),
		})
	}

	slices.SortFunc(devices, func(a, b structs.GPUDevice) int { return cmp.Compare(a.Number, b.Number) })
	if err := structs.ValidateGPUs(devices); err != nil {
		return nil, fmt.Errorf("nvidia-smi listed what Twine cannot offer: %w", err)
	}
	return devices, nil
}

// modelOf turns "NVIDIA H100 80GB HBM3" into "H100-80GB-HBM3", and "Tesla T4" into "T4".
func modelOf(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "NVIDIA "), "Tesla ")
	return strings.Trim(notInModel.ReplaceAllString(name, "-"), "-")
}
