package sensors

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

func TestDetectAgreesWithTheSystemCalls(t *testing.T) {
	machine, err := Detect()
	if err != nil {
		t.Fatal(err)
	}

	var affinity unix.CPUSet
	if err := unix.SchedGetaffinity(0, &affinity); err != nil {
		t.Fatal(err)
	}
	if want := structs.CPU(affinity.Count()) * structs.Core; machine.Total.CPU != want {
		t.Errorf("cpu = %v, want %v", machine.Total.CPU, want)
	}

	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		t.Fatal(err)
	}
	if want := unix.ByteSliceToString(name.Release[:]); machine.Kernel != want {
		t.Errorf("kernel = %q, want %q", machine.Kernel, want)
	}

	if machine.Total.Memory < 64*structs.MiB || len(machine.BootID) != 36 {
		t.Errorf("memory = %d, boot id = %q", machine.Total.Memory, machine.BootID)
	}
}

func TestAMissingProcIsAnError(t *testing.T) {
	if _, err := readKernel(t.TempDir()); err == nil {
		t.Error("an empty directory passed for /proc")
	}
}
