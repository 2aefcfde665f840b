package sensors

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/twine/twine/structs"
)

// readKernel fills in what the proc file system at root knows.
func readKernel(root string) (Machine, error) {
	proc, err := procfs.NewFS(root)
	if err != nil {
		return Machine{}, fmt.Errorf("examine the machine: %w", err)
	}

	var machine Machine
	memory, err := proc.Meminfo()
	if err != nil {
		return Machine{}, fmt.Errorf("detect the machine's memory: %w", err)
	}
	if memory.MemTotalBytes == nil {
		return Machine{}, errors.New("detect the machine's memory: meminfo has no MemTotal")
	}
	machine.Total.Memory = structs.Bytes(*memory.MemTotalBytes)

	// The model is only for people to read, and some processors name none.
	if cores, err := proc.CPUInfo(); err == nil && len(cores) > 0 {
		machine.CPUModel = cores[0].ModelName
	}

	if machine.Kernel, err = readLine(root, "sys/kernel/osrelease"); err != nil {
		return Machine{}, err
	}
	if machine.BootID, err = readLine(root, "sys/kernel/random/boot_id"); err != nil {
		return Machine{}, err
	}
	return machine, nil
}

func readLine(root, name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		return "", fmt.Errorf("examine the machine: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}
