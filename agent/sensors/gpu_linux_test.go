package sensors

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

// installSMI makes a shell script the only nvidia-smi on the PATH.
func installSMI(t *testing.T, script string) {
	t.Helper()

	dir := t.TempDir()
	script = "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script + "\n"
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

// The fixture is written in the form of nvidia-smi's output, and not captured from a device.
func TestGPUsAreReadFromNvidiaSMI(t *testing.T) {
	installSMI(t, `echo "2, GPU-c, [N/A], NVIDIA GB10 (rev, 2)"; cat testdata/h100.txt; echo "1, GPU-b, 15360, Tesla T4"`)

	want := []structs.GPUDevice{
		{Number: 0, Model: "H100-80GB-HBM3", UUID: "GPU-00000000-1111-2222-3333-444444444444", Memory: 81559 * structs.MiB},
		{Number: 1, Model: "T4", UUID: "GPU-b", Memory: 15 * structs.GiB},
		{Number: 2, Model: "GB10-rev-2", UUID: "GPU-c"},
	}
	if got, err := DetectGPUs(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWithoutNvidiaSMIThereAreNoGPUs(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if got, err := DetectGPUs(t.Context()); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestABadAnswerIsAnErrorAndNeverAShorterList(t *testing.T) {
	for script, want := range map[string]string{
		`echo "Driver/library version mismatch"; exit 18`:                `exit status 18: "Driver/library version`,
		`cat testdata/h100.txt; echo "Unable to determine the handle"`:   "describes no working GPU",
		`cat testdata/h100.txt; echo "1, GPU-b, [N/A], [Unknown Error]"`: "describes no working GPU",
		`cat testdata/h100.txt testdata/h100.txt`:                        "numbers must rise",
		`exec yes`: "printed more than",
	} {
		installSMI(t, script)
		if got, err := DetectGPUs(t.Context()); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v", script, got, err)
		}
	}
}

func TestAHungNvidiaSMIIsNotWaitedFor(t *testing.T) {
	installSMI(t, "exec sleep 600")
	ctx, cancel := context.WithTimeout(t.Context(), gpuPatience/300)
	defer cancel()

	if _, err := DetectGPUs(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
