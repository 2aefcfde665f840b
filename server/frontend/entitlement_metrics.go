package frontend

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/structs"
)

func entitlementGauge(unit, help string) *prometheus.Desc {
	return prometheus.NewDesc("twine_entitlement_"+unit, help, []string{"entitlement", "measure"}, nil)
}

var (
	heldMachinesGauge = entitlementGauge("machines", "Machines that are promised, held or loans.")
	heldRRUGauge      = entitlementGauge("rru", "Relative resource units that are promised, held or loans.")
	cpuGauge          = entitlementGauge("cpu_cores", "Cores that are promised, held, loans, used, borrowed, waiting, offered or reclaimed.")
	memoryGauge       = entitlementGauge("memory_bytes", "Memory, by the same measures as the cores.")
	gpuGauge          = entitlementGauge("gpus", "GPUs that are promised, held, loans, used, borrowed or waiting.")
	wattsGauge        = entitlementGauge("power_watts", "Watts that are promised, or that tasks count for against a quota.")
	demandGauge       = entitlementGauge("tasks", "Tasks that make up what is used, borrowed, waiting or reclaimed.")
)

func (f *Frontend) collectEntitlements(out samples) {
	state := f.Replicas.Root.Store.State()
	for record := range state.Entitlements() {
		for measure, values := range measures(f.viewOf(state, record).Summary()) {
			for description, value := range values {
				out.gauge(description, value, record.Name, measure)
			}
		}
	}
}

// figures are the gauges' values for one measure of one entitlement.
type figures map[*prometheus.Desc]float64

func measures(summary structs.EntitlementSummary) map[string]figures {
	all := map[string]figures{"promised": {}}
	for _, quota := range summary.Promised {
		all["promised"].add(quota)
	}

	for measure, d := range map[string]structs.Demand{"used": summary.Used, "borrowed": summary.Borrowed, "waiting": summary.Waiting} {
		all[measure] = figures{demandGauge: float64(d.Tasks)}
		all[measure].add(structs.Quota{CPU: &d.CPU, Memory: &d.Memory, GPU: &d.GPU, Power: &d.Power})
	}

	if offered, reclaimed := summary.Offered, summary.Reclaimed; offered != (structs.Slack{}) || reclaimed.Tasks > 0 {
		all["offered"], all["reclaimed"] = figures{}, figures{demandGauge: float64(reclaimed.Tasks)}
		all["offered"].add(structs.Quota{CPU: &offered.CPU, Memory: &offered.Memory})
		all["reclaimed"].add(structs.Quota{CPU: &reclaimed.CPU, Memory: &reclaimed.Memory})
	}

	if summary.Parent == "" {
		for measure, a := range map[string]structs.Amount{"held": summary.Held, "loans": summary.Loans} {
			all[measure] = figures{}
			all[measure].add(structs.Quota{Machines: &a.Machines, RRU: &a.RRU, CPU: &a.CPU, Memory: &a.Memory, GPU: &a.GPU})
		}
	}
	return all
}

// add counts the amounts that are stated. One that is not has no figure, since zero would be a bound.
func (f figures) add(stated structs.Quota) {
	addStated(f, heldMachinesGauge, stated.Machines, 1)
	addStated(f, heldRRUGauge, stated.RRU, structs.WholeRRU)
	addStated(f, cpuGauge, stated.CPU, structs.Core)
	addStated(f, memoryGauge, stated.Memory, 1)
	addStated(f, gpuGauge, stated.GPU, structs.WholeGPU)
	addStated(f, wattsGauge, stated.Power, structs.Watt)
}

func addStated[T ~int | ~int64](f figures, gauge *prometheus.Desc, amount *T, unit T) {
	if amount != nil {
		f[gauge] += float64(*amount) / float64(unit)
	}
}
