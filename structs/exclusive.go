package structs

// maxCoreThreads is far above what any processor has.
const maxCoreThreads = 64

// ExclusiveCores are the physical cores that a machine can give to single tasks. They are all alike, and
// are never all that it has. The zero value is a machine that can give none.
type ExclusiveCores struct {
	// Count is how many there are.
	Count int `json:"count"`
	// Threads is how many hardware threads each has. A thread is one unit of CPU.
	Threads int `json:"threads"`
}

// For returns how many whole cores a task with so much CPU gets.
func (c ExclusiveCores) For(cpu CPU) int { return int((cpu + c.each() - 1) / c.each()) }

// RoundUp returns the CPU of those cores, which no other task can use.
func (c ExclusiveCores) RoundUp(cpu CPU) CPU { return CPU(c.For(cpu)) * c.each() }

func (c ExclusiveCores) each() CPU { return CPU(max(1, c.Threads)) * Core }

func (c ExclusiveCores) validate(p *problems) {
	checkRange(p, "exclusive_cores.count", c.Count, 0, int(MaxCPU/Core))
	checkRange(p, "exclusive_cores.threads", c.Threads, min(1, max(0, c.Count)), maxCoreThreads)
}

func (r *TaskResources) validateExclusive(p *problems) {
	if r.Exclusive && r.CPU%Core != 0 {
		p.invalid("resources.exclusive", "needs a whole number for resources.cpu, which is %s", r.CPU)
	}
}
