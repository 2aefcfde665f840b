package jobspec

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

func entitlementFields(entitlement *structs.Entitlement) []field {
	return []field{
		attribute("parent", &entitlement.Parent, nonZero(text)),
		attribute("datacenters", &entitlement.Datacenters, texts(`["dc1", "us-east/dc2"]`)),
		attribute("buffer", &entitlement.Buffer, nonZero(text)),
		attribute("max_priority", &entitlement.MaxPriority, pointer(wholeNumber)),
		attribute("policy", &entitlement.Policy, nonZero(text)),
		attribute("idle_timeout", &entitlement.IdleTimeout, pointer(duration)),
		attribute("spare_machines", &entitlement.SpareMachines, wholeNumber),
		attribute("recall_deadline", &entitlement.RecallDeadline, pointer(duration)),
		attribute("max_delay", &entitlement.MaxDelay, pointer(duration)),
		attribute("control_urls", &entitlement.ControlURLs, texts(`["https://control.example.com/"]`)),
		attribute("allow", &entitlement.Allow, hostAccess),
		attribute("profile", &entitlement.Profile, nonZero(text)),
		attribute("rebalance", &entitlement.Rebalance, nonZero(word[structs.RebalanceMode])),

		blocks("quota", "quotas", &entitlement.Quotas, quotaFields),
		block("warm", &entitlement.Warm, warmFields),
		optionalBlock("reclaim", &entitlement.Reclaim, reclaimFields),
	}
}

// hostAccess gives an empty list that is not nil, which in JSON would be null, and so unset.
func hostAccess(value cty.Value) (*[]structs.HostAccess, error) {
	allowed, err := listOf(`["host_command"]`, word[structs.HostAccess])(value)
	return new(append([]structs.HostAccess{}, allowed...)), err
}

func quotaFields(quota *structs.Quota) []field {
	return []field{
		attribute("region", &quota.Region, nonZero(text)),
		attribute("type", &quota.Type, nonZero(text)),
		attribute("machines", &quota.Machines, pointer(wholeNumber)),
		attribute("rru", &quota.RRU, pointer(speed)),
		attribute("cpu", &quota.CPU, pointer(cores)),
		attribute("memory", &quota.Memory, pointer(size)),
		attribute("gpu", &quota.GPU, pointer(gpus)),
		attribute("power", &quota.Power, pointer(watts)),
	}
}

func reclaimFields(reclaim *structs.Reclaim) []field {
	return []field{
		attribute("margin", &reclaim.Margin, pointer(share)),
		attribute("observe", &reclaim.Observe, pointer(duration)),
	}
}

func machineTypeFields(machineType *structs.MachineType) []field {
	return []field{
		attribute("rru", &machineType.RRU, speed),
		attribute("power_idle", &machineType.PowerIdle, nonZero(watts)),
		attribute("power_peak", &machineType.PowerPeak, nonZero(watts)),
		attribute("power_curve", &machineType.PowerCurve, powerCurve),
	}
}

func (r *reader) readEntitlement(block *hcl.Block) (entitlement structs.Entitlement, identity string) {
	b := r.newBlockReader(block, func() []field { return entitlementFields(&structs.Entitlement{}) })
	entitlement.Name = b.name
	b.readBody(block.Body, "", "", entitlementFields(&entitlement))

	if !r.stopped() {
		b.refuseAll(expression.EntitlementProblems(new(withStandIns(entitlement, b.unsure).WithDefaults())))
	}
	return entitlement, b.name
}

// withStandIns gives each region and type that is unsure a name of its own. Left
// unset, it would make its quota seem to be for anywhere, and so clash with the others.
func withStandIns(entitlement structs.Entitlement, unsure []string) structs.Entitlement {
	entitlement.Quotas = slices.Clone(entitlement.Quotas)
	for i := range min(len(entitlement.Quotas), structs.MaxQuotas) {
		quota, name := &entitlement.Quotas[i], fmt.Sprintf("%s-%d", standIn, i)
		if slices.Contains(unsure, fmt.Sprintf("quotas[%d].region", i)) {
			quota.Region = name
		}
		if slices.Contains(unsure, fmt.Sprintf("quotas[%d].type", i)) {
			quota.Type = name
		}
	}
	return entitlement
}

func (r *reader) readMachineType(block *hcl.Block) (machineType structs.MachineType, identity string) {
	b := r.newBlockReader(block, func() []field { return machineTypeFields(&structs.MachineType{}) })
	machineType = structs.MachineType{Name: b.name, RRU: structs.WholeRRU}
	b.readBody(block.Body, "", "", machineTypeFields(&machineType))

	if err := machineType.Validate(); err != nil {
		b.refuseAll([]*structs.Error{structs.AsError(err)})
	}
	return machineType, b.name
}
