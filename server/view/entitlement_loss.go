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
	byDomain := e.exposure()
	for domain, text := range short {
		loss := byDomain[domain]
		loss.Short = text
		byDomain[domain] = loss
	}

	var losses []structs.DomainLoss
	for domain, loss := range byDomain {
		loss.Level, loss.Domain = domain.Level, domain.Path
		losses = append(losses, loss)
	}
	slices.SortFunc(losses, func(a, b structs.DomainLoss) int {
		return cmp.Or(cmp.Compare(min(len(b.Short), 1), min(len(a.Short), 1)),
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
		if machine.Lost() || (e.Held.IsChild() && tasks == 0) {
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
