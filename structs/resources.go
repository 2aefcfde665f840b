package structs

// Resources is an amount of each thing that tasks use up on a machine.
type Resources struct {
	CPU    CPU   `json:"cpu"`
	Memory Bytes `json:"memory"`
}

// Add returns the sum of r and other.
func (r Resources) Add(other Resources) Resources {
	return Resources{CPU: r.CPU + other.CPU, Memory: r.Memory + other.Memory}
}

// Sub returns r less other.
func (r Resources) Sub(other Resources) Resources {
	return Resources{CPU: r.CPU - other.CPU, Memory: r.Memory - other.Memory}
}

// Exceeds names the first resource of which r has more than limit. It returns
// "" when all of r is within limit.
func (r Resources) Exceeds(limit Resources) string {
	switch {
	case r.CPU > limit.CPU:
		return "cpu"
	case r.Memory > limit.Memory:
		return "memory"
	}
	return ""
}

// TaskResources is what one task asks for.
type TaskResources struct {
	// CPU is a guaranteed share.
	CPU CPU `json:"cpu,omitempty"`
	// CPUMax is a cap. Zero means none.
	CPUMax CPU `json:"cpu_max,omitempty"`
	// Memory is a hard limit.
	Memory Bytes `json:"memory,omitempty"`
}

// Reserved returns what the task takes from its machine's capacity.
func (r TaskResources) Reserved() Resources {
	return Resources{CPU: r.CPU, Memory: r.Memory}
}
