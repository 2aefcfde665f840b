package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// joinNumbers returns device numbers as a task sees them, such as "0,3".
func joinNumbers(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ",")
}

// gpuUse returns "RESERVED/OFFERED", or "" for a machine that has nothing to do with GPUs.
func gpuUse(m structs.MachineSummary) string {
	if m.Reserved.GPU == 0 && m.Capacity.GPU == 0 {
		return ""
	}
	return fmt.Sprintf("%s/%s", m.Reserved.GPU, m.Capacity.GPU)
}

// addResourceFields adds a row for each of a machine's devices and custom resources.
func addResourceFields(fields *table, m structs.MachineStatus) {
	for _, device := range m.Facts.GPUs {
		var reserved structs.GPU
		for _, task := range m.Tasks {
			if slices.Contains(task.GPUs, device.Number) {
				reserved += task.Reserved.GPU.PerDevice()
			}
		}

		parts := []string{reserved.String() + " of 1 reserved", device.Model}
		if device.Memory > 0 {
			parts = append(parts, device.Memory.String())
		}
		if device.UUID != "" {
			parts = append(parts, device.UUID)
		}
		fields.add(fmt.Sprintf("GPU %d", device.Number), strings.Join(parts, ", "))
	}

	for name, offered := range m.Capacity.Custom.All() {
		fields.add("Resource "+name, fmt.Sprintf("%d of %d reserved", m.Reserved.Custom.Get(name), offered))
	}
}
