package structs

// Resources is an amount of each thing that tasks use up on a machine. Equal
// amounts compare equal, so it can be a key of a map.
type Resources struct {
	CPU    CPU   `json:"cpu"`
	Memory Bytes `json:"memory"`
	// GPU is the sum over all devices.
	GPU    GPU             `json:"gpu,omitempty"`
	Custom CustomResources `json:"custom,omitempty"`
}

// CustomPrefix comes before a custom resource's name where any resource may be named.
const CustomPrefix = "custom."

// Add returns the sum of r and other.
func (r Resources) Add(other Resources) Resources {
	return Resources{r.CPU + other.CPU, r.Memory + other.Memory, r.GPU + other.GPU, r.Custom.plus(other.Custom, 1)}
}

// Sub returns r less other.
func (r Resources) Sub(other Resources) Resources {
	return Resources{r.CPU - other.CPU, r.Memory - other.Memory, r.GPU - other.GPU, r.Custom.plus(other.Custom, -1)}
}

// Exceeds names the first resource of which r has more than limit: "cpu", "memory",
// "gpu" or "custom.NAME". It returns "" when all of r is within limit.
func (r Resources) Exceeds(limit Resources) string {
	switch {
	case r.CPU > limit.CPU:
		return "cpu"
	case r.Memory > limit.Memory:
		return "memory"
	case r.GPU > limit.GPU:
		return "gpu"
	case r.Custom == limit.Custom:
		return ""
	}

	if name := r.Custom.exceeds(limit.Custom); name != "" {
		return CustomPrefix + name
	}
	return ""
}

// TaskResources is what one task asks for.
type TaskResources struct {
	// CPU is a guaranteed share.
	CPU CPU `json:"cpu,omitempty"`
	// CPUMax is a cap. Zero means none.
	CPUMax CPU `json:"cpu_max,omitempty"`
	// Exclusive gives the task whole physical cores for its CPU, on which no other task runs.
	Exclusive bool `json:"exclusive,omitempty"`
	// Memory is a hard limit.
	Memory Bytes `json:"memory,omitempty"`
	// GPU is a share of one device, or a whole number of devices.
	GPU GPU `json:"gpu,omitempty"`
	// GPUModels are the models that will do, or none for any. One that ends in "*"
	// stands for every model that starts with the rest of it.
	GPUModels []string `json:"gpu_models,omitempty"`
	// Custom has whole amounts of resources that agents declare by name.
	Custom CustomResources `json:"custom,omitempty"`
	// Hugepages are beside Memory, not part of it. A host profile provides them.
	Hugepages Hugepages `json:"hugepages,omitempty"`
	// Power is what it adds to its machine's idle draw. Zero has that estimated from its CPU and GPU.
	Power Watts `json:"power,omitempty"`
}

// Reserved returns what the task takes from its machine's capacity. Huge pages count as custom resources there.
func (r TaskResources) Reserved() Resources {
	return Resources{CPU: r.CPU, Memory: r.Memory, GPU: r.GPU, Custom: r.Hugepages.into(r.Custom)}
}
