package structs

import (
	"cmp"
	"strconv"
	"strings"
)

// Quota is what an entitlement is promised on one kind of machine. A field that is left out sets no bound.
//
// Machines and RRU bound the machines that are held. CPU, Memory, GPU and Power bound what tasks reserve
// and, where neither of the first two is set, also the machines: no more are taken than cover them.
type Quota struct {
	// Region and Type, if set, say which machines the quota is for.
	Region string `json:"region,omitempty"`
	Type   string `json:"type,omitempty"`

	// Machines bounds the machines held, and RRU the sum of their speeds.
	Machines *int `json:"machines,omitempty"`
	RRU      *RRU `json:"rru,omitempty"`
	// CPU, Memory, GPU and Power bound what tasks reserve.
	CPU    *CPU   `json:"cpu,omitempty"`
	Memory *Bytes `json:"memory,omitempty"`
	GPU    *GPU   `json:"gpu,omitempty"`
	Power  *Watts `json:"power,omitempty"`
}

// Amount is so much of each thing that a quota can count.
type Amount struct {
	// Machines is a number of machines, and RRU the sum of their speeds.
	Machines int   `json:"machines"`
	RRU      RRU   `json:"rru"`
	CPU      CPU   `json:"cpu"`
	Memory   Bytes `json:"memory"`
	GPU      GPU   `json:"gpu"`
	// Power is what tasks state, or else an estimate from their CPU and GPU that is the same on any machine.
	Power Watts `json:"power"`
}

// AmountOf returns the part of the resources that a quota can count.
func AmountOf(resources Resources) Amount {
	return Amount{CPU: resources.CPU, Memory: resources.Memory, GPU: resources.GPU, Power: nominalWatts(resources.CPU, resources.GPU)}
}

// Amount returns what the task counts for against a quota.
func (r TaskResources) Amount() Amount {
	return Amount{CPU: r.CPU, Memory: r.Memory, GPU: r.GPU, Power: cmp.Or(r.Power, nominalWatts(r.CPU, r.GPU))}
}

// Add returns the sum of a and other.
func (a Amount) Add(other Amount) Amount {
	return Amount{
		a.Machines + other.Machines, a.RRU + other.RRU, a.CPU + other.CPU, a.Memory + other.Memory, a.GPU + other.GPU, a.Power + other.Power,
	}
}

// Times returns so many of a. With -1 it is the amount that takes a away.
func (a Amount) Times(n int) Amount {
	return Amount{a.Machines * n, a.RRU * RRU(n), a.CPU * CPU(n), a.Memory * Bytes(n), a.GPU * GPU(n), a.Power * Watts(n)}
}

// QuotaFor returns the place of the quota that a machine counts against, or -1. Of several
// that would do, one that names the region comes first, and then one that names the type.
func QuotaFor(quotas []Quota, region, machineType string) int {
	found, best := -1, -1
	for i := range quotas {
		quota, rank := &quotas[i], 0
		if quota.Region != "" {
			rank += 2
		}
		if quota.Type != "" {
			rank++
		}
		if rank > best && cmp.Or(quota.Region, region) == region && cmp.Or(quota.Type, machineType) == machineType {
			found, best = i, rank
		}
	}
	return found
}

// Admits reports whether one more machine may be held under the quota, beside those that are.
func (q *Quota) Admits(held, machine Amount) bool {
	if q.Machines != nil || q.RRU != nil {
		return !passes(held.Machines+machine.Machines, q.Machines) && !passes(held.RRU+machine.RRU, q.RRU)
	}
	return (machine.CPU > 0 && lacks(held.CPU, q.CPU)) || (machine.Memory > 0 && lacks(held.Memory, q.Memory)) ||
		(machine.GPU > 0 && lacks(held.GPU, q.GPU)) || (machine.Power > 0 && lacks(held.Power, q.Power))
}

// Short names the first of "cpu", "memory", "gpu" and "power" of which a task would take more than
// the quota has left. It returns "" if there is none.
func (q *Quota) Short(used, task Amount) string {
	switch {
	case task.CPU > 0 && passes(used.CPU+task.CPU, q.CPU):
		return "cpu"
	case task.Memory > 0 && passes(used.Memory+task.Memory, q.Memory):
		return "memory"
	case task.GPU > 0 && passes(used.GPU+task.GPU, q.GPU):
		return "gpu"
	case task.Power > 0 && passes(used.Power+task.Power, q.Power):
		return "power"
	}
	return ""
}

func passes[T cmp.Ordered](amount T, bound *T) bool { return bound != nil && amount > *bound }
func lacks[T cmp.Ordered](amount T, bound *T) bool  { return bound != nil && amount < *bound }

// Where says which machines the quota is for, such as "anywhere" or "of type gen5 in us-east".
func (q *Quota) Where() string {
	where := "anywhere"
	if q.Region != "" {
		where = "in " + q.Region
	}
	if q.Type != "" {
		where = "of type " + q.Type + " " + where
	}
	return where
}

// Size lists the bounds that are set, such as "machines 2, cpu 16".
func (q *Quota) Size() string {
	var parts []string
	if q.Machines != nil {
		parts = append(parts, "machines "+strconv.Itoa(*q.Machines))
	}
	if q.RRU != nil {
		parts = append(parts, "rru "+q.RRU.String())
	}
	if q.CPU != nil {
		parts = append(parts, "cpu "+q.CPU.String())
	}
	if q.Memory != nil {
		parts = append(parts, "memory "+q.Memory.String())
	}
	if q.GPU != nil {
		parts = append(parts, "gpu "+q.GPU.String())
	}
	if q.Power != nil {
		parts = append(parts, "power "+q.Power.String())
	}
	return strings.Join(parts, ", ")
}
