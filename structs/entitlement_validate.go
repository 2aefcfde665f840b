package structs

import (
	"fmt"
	"slices"
	"strings"
)

// The limits on entitlements.
const (
	MaxEntitlements = 10_000
	MaxMachineTypes = 1000
	// MaxQuotas and maxDatacenters bound the lists of one entitlement.
	MaxQuotas      = 64
	maxDatacenters = 64

	// These bound one quota.
	maxQuotaMachines = 100_000_000
	maxQuotaRRU      = 100_000_000_000 * WholeRRU
	maxQuotaCPU      = 10_000_000_000 * Core
	maxQuotaMemory   = 1 << 20 * TiB
	maxQuotaGPU      = 1_000_000_000 * WholeGPU
)

// Validate returns the first of the entitlement's Problems, or nil. The message names the field but not the entitlement.
func (e *Entitlement) Validate() error { return problems(e.Problems()).first() }

// Problems lists what is wrong with an entitlement on its own. Each Field is a path in
// its JSON, such as "quotas[0].cpu". It does not read the text of the policy.
func (e *Entitlement) Problems() []*Error {
	var p problems
	p.add("name", ValidateName("entitlement", e.Name))
	if e.Parent != "" {
		e.validateChild(&p)
	}

	if p.fits("quotas", len(e.Quotas), MaxQuotas, "blocks") {
		for i := range e.Quotas {
			e.validateQuota(&p, i)
		}
	}
	if p.fits("datacenters", len(e.Datacenters), maxDatacenters, "entries") {
		for _, pin := range e.Datacenters {
			if region, name, qualified := strings.Cut(pin, "/"); qualified {
				p.add("datacenters", validateHostName("region", region, MaxNameLength))
				pin = name
			}
			p.add("datacenters", validateHostName("datacenter", pin, MaxNameLength))
		}
	}

	switch {
	case e.Buffer == "" || e.Parent != "":
	case e.Buffer != BufferMSB:
		p.invalid("buffer", "is %s; the one kind of buffer is %q", quote(e.Buffer), BufferMSB)
	case len(e.Quotas) == 0:
		p.invalid("buffer", "needs a quota, since it keeps a promise through the loss of an MSB")
	}

	e.validateControlURLs(&p)
	e.validateAllow(&p)
	e.validateProfile(&p)
	e.validateReclaim(&p)
	if e.Rebalance != "" {
		checkChoice(&p, "rebalance", e.Rebalance, RebalanceOff, RebalanceSuggest, RebalanceAct)
	}
	if e.MaxPriority != nil {
		checkRange(&p, "max_priority", *e.MaxPriority, 0, MaxPriority)
	}
	if e.IdleTimeout != nil {
		checkRange(&p, "idle_timeout", *e.IdleTimeout, 0, MaxDuration)
	}
	if checkRange(&p, "spare_machines", e.SpareMachines, 0, maxSpareMachines); e.SpareMachines > 0 && e.Parent == "" && len(e.Quotas) == 0 {
		p.invalid("spare_machines", "needs a quota, since spares are part of a promise")
	}
	if e.MaxDelay != nil {
		checkRange(&p, "max_delay", *e.MaxDelay, 0, MaxDuration)
	}
	if e.RecallDeadline != nil {
		checkRange(&p, "recall_deadline", *e.RecallDeadline, 0, MaxDuration)
	}
	return p
}

func (e *Entitlement) validateChild(p *problems) {
	p.add("parent", ValidateName("entitlement", e.Parent))
	switch e.Name {
	case e.Parent:
		p.invalid("parent", "names the entitlement itself")
	case DefaultEntitlement:
		p.invalid("parent", "does not apply to %s", DefaultEntitlement)
	}

	if e.Buffer != "" {
		p.invalid("buffer", "does not apply to a child, which holds no machines; set it on %s", quote(e.Parent))
	}
	if e.IdleTimeout != nil {
		p.invalid("idle_timeout", "does not apply to a child, which holds no machines; set it on %s", quote(e.Parent))
	}
	if e.Rebalance != "" {
		p.invalid("rebalance", "does not apply to a child, which holds no machines; set it on %s", quote(e.Parent))
	}
	if e.SpareMachines != 0 {
		p.invalid("spare_machines", "does not apply to a child, which holds no machines; set it on %s", quote(e.Parent))
	}
}

func (e *Entitlement) validateQuota(p *problems, i int) {
	quota, path := &e.Quotas[i], fmt.Sprintf("quotas[%d]", i)
	if quota.Region != "" {
		p.add(path+".region", validateHostName("region", quota.Region, MaxNameLength))
	}
	if quota.Type != "" {
		p.add(path+".type", ValidateMachineType(quota.Type))
	}

	switch {
	case quota.Size() == "":
		p.invalid(path, "counts nothing; give machines, rru, cpu, memory, gpu or power")
	case e.Parent != "" && (quota.Machines != nil || quota.RRU != nil):
		p.invalid(path, "counts machines or rru, but a child holds no machines; give cpu, memory, gpu or power")
	case (quota.Region == "") != (e.Quotas[0].Region == ""):
		p.invalid(path, "is %s, and the first quota is %s; give every quota a region, or none", quota.Where(), e.Quotas[0].Where())
	case slices.ContainsFunc(e.Quotas[:i], func(other Quota) bool { return other.Where() == quota.Where() }):
		p.invalid(path, "is for machines %s, as an earlier quota is", quota.Where())
	}

	checkBound(p, path+".machines", quota.Machines, maxQuotaMachines)
	checkBound(p, path+".rru", quota.RRU, maxQuotaRRU)
	checkBound(p, path+".cpu", quota.CPU, maxQuotaCPU)
	checkBound(p, path+".memory", quota.Memory, maxQuotaMemory)
	checkBound(p, path+".gpu", quota.GPU, maxQuotaGPU)
	checkBound(p, path+".power", quota.Power, MaxWatts)
}

func checkBound[T ~int | ~int64](p *problems, field string, bound *T, most T) {
	if bound != nil {
		checkRange(p, field, *bound, 0, most)
	}
}
