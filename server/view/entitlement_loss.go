package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

const (
	// maxLosses bounds the domains of each level that a status lists.
	maxLosses = 100
	// maxShortfalls bounds those that one answer spells out.
	maxShortfalls = 10
)

// losses returns what the loss of each domain would do, given those that would leave the promise short.
func (e Entitlement) losses(short map[promise.Domain]string) []structs.DomainLoss {
	byDomain, outlasts := e.exposure(), e.outlasts()
	for domain, text := range short {
		if outlasts(domain) {
			continue
		}
		loss := byDomain[domain]
		loss.Shortfall = text
		byDomain[domain] = loss
	}

	var losses []structs.DomainLoss
	for domain, loss := range byDomain {
		loss.Level, loss.Domain = domain.Level, domain.Path
		losses = append(losses, loss)
	}
	slices.SortFunc(losses, func(a, b structs.DomainLoss) int {
		return cmp.Or(cmp.Compare(min(len(b.Shortfall), 1), min(len(a.Shortfall), 1)),
			cmp.Compare(b.Tasks, a.Tasks), cmp.Compare(b.Machines, a.Machines), cmp.Compare(a.Domain, b.Domain))
	})

	var worst []structs.DomainLoss
	listed := map[structs.Level]int{}
	for _, loss := range losses {
		if listed[loss.Level]++; listed[loss.Level] <= maxLosses {
			worst = append(worst, loss)
		}
	}
	return worst
}

// outlasts returns a test of whether the machines that are held outside a domain fill every quota. No other
// promise can take those, however short a loss leaves it. A child stands or falls with its parent.
func (e Entitlement) outlasts() func(promise.Domain) bool {
	quotas := e.Record.Promise
	if parent := e.Root.Entitlement(e.Record.Spec.Parent); parent != nil {
		quotas = parent.Promise
	}
	if e.Held == nil {
		return func(promise.Domain) bool { return false }
	}

	type share struct {
		quota  int
		domain promise.Domain
	}
	total, within := make([]structs.Amount, len(quotas)), map[share]structs.Amount{}
	for machine := range e.Held.Machines() {
		at := structs.QuotaFor(quotas, machine.Facts.Topology.Region, machine.Facts.Type)
		if at < 0 || machine.Loan || machine.Down() || machine.Draining() {
			continue
		}

		amount := e.Root.Amount(machine.Facts)
		total[at] = total[at].Add(amount)
		for _, domain := range promise.DomainsOf(machine.Facts.Topology) {
			within[share{at, domain}] = within[share{at, domain}].Add(amount)
		}
	}

	least := structs.Amount{Machines: 1, RRU: 1, CPU: 1, Memory: 1, GPU: 1}
	return func(domain promise.Domain) bool {
		for at := range quotas {
			if quotas[at].Admits(total[at].Add(within[share{at, domain}].Times(-1)), least) {
				return false
			}
		}
		return true
	}
}

// exposure counts the entitlement's machines and tasks in each domain. A child's machines are those that have its tasks.
func (e Entitlement) exposure() map[promise.Domain]structs.DomainLoss {
	byDomain := map[promise.Domain]structs.DomainLoss{}
	if e.Held == nil {
		return byDomain
	}

	for machine := range e.Held.Machines() {
		tasks := 0
		for _, task := range machine.Tasks {
			if !e.Held.IsChild() || task.Entitlement == e.Held.Name {
				tasks++
			}
		}
		if machine.Down() || (e.Held.IsChild() && tasks == 0) {
			continue
		}

		for _, domain := range promise.DomainsOf(machine.Facts.Topology) {
			loss := byDomain[domain]
			loss.Machines, loss.Tasks = loss.Machines+1, loss.Tasks+tasks
			byDomain[domain] = loss
		}
	}
	return byDomain
}

// Shortfalls returns a sentence for each of the first few.
func Shortfalls(shortfalls []promise.Shortfall) (sentences []string) {
	for _, shortfall := range shortfalls[:min(len(shortfalls), maxShortfalls)] {
		sentences = append(sentences, shortfall.String())
	}
	if len(shortfalls) > maxShortfalls {
		sentences = append(sentences, fmt.Sprintf("and %d more shortfalls", len(shortfalls)-maxShortfalls))
	}
	return sentences
}
