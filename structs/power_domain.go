package structs

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	// MaxPowerDomains bounds those that have limits, which is enough for every rack of a million machines.
	MaxPowerDomains = 50_000
	// maxOvercommit bounds a domain's ratio.
	maxOvercommit = 10
)

// PowerDomain is the limit of a region, datacenter, MSB, row or rack.
type PowerDomain struct {
	// Path is the start of a topology, such as "us-east/dc1/msb1".
	Path string `json:"path"`
	// Limit is the most that its machines may draw together.
	Limit Watts `json:"limit"`
	// Overcommit is how many times its limit may be reserved. Zero is 1.
	Overcommit float64 `json:"overcommit,omitempty"`
}

// Budget returns what may be reserved in the domain, idle draw included.
func (d *PowerDomain) Budget() Watts { return Watts(float64(d.Limit) * cmp.Or(d.Overcommit, 1)) }

// validatePowerPath checks the path of a domain.
func validatePowerPath(path string) error {
	if strings.ContainsAny(path, "= \t") || slices.Contains(strings.Split(path, "/"), "") {
		return invalid(`power domain %s is not a path such as "us-east/dc1/msb1/row1/rack1", or a start of one`, quote(path))
	}
	_, err := parseLevels(path)
	return err
}

// Validate returns the first thing that is wrong with the domain, or nil.
func (d *PowerDomain) Validate() error {
	var p problems
	if p.add("path", validatePowerPath(d.Path)); d.Limit == 0 {
		p.invalid("limit", `is missing; give one such as "12kW"`)
	}
	if checkRange(&p, "limit", d.Limit, 0, MaxWatts); d.Overcommit != 0 && !(d.Overcommit >= 1 && d.Overcommit <= maxOvercommit) {
		p.invalid("overcommit", "is %s, not a ratio from 1 to %d", formatNumber(d.Overcommit), maxOvercommit)
	}
	return p.first()
}

// ApplyPowerRequest sets limits and takes others away, all or none. Those that it does not name stay.
type ApplyPowerRequest struct {
	Domains []PowerDomain `json:"domains,omitempty"`
	// Remove are paths.
	Remove []string `json:"remove,omitempty"`
	// Force accepts a limit below a domain's idle draw or above that of a domain around it, and a path that no machine has.
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// Validate refuses a request that must not be stored.
func (r *ApplyPowerRequest) Validate() error {
	switch count := len(r.Domains) + len(r.Remove); {
	case count == 0:
		return invalid("the request names no power domain")
	case count > MaxPowerDomains:
		return Errorf(CodeTooLarge, "the request names %d power domains, and the limit is %d", count, MaxPowerDomains)
	}

	paths := slices.Clone(r.Remove)
	for _, domain := range r.Domains {
		if err := domain.Validate(); err != nil {
			return invalid("power domain %s: %v", quote(domain.Path), err)
		}
		paths = append(paths, domain.Path)
	}
	slices.Sort(paths)
	for i, path := range paths {
		if i > 0 && path == paths[i-1] {
			return invalid("power domain %s is named twice", quote(path))
		}
	}
	return nil
}

// ApplyPowerResponse has an outcome for each of the request's Domains.
type ApplyPowerResponse struct {
	Domains  []Applied `json:"domains"`
	Warnings []string  `json:"warnings,omitempty"`
}

// PowerStatus is how a domain stands. One with no Limit is listed for its place in the tree.
type PowerStatus struct {
	PowerDomain

	// Machines counts those in the domain.
	Machines int `json:"machines"`
	// Idle and Peak are by its machines' models. Reserved is Idle and what their tasks reserve, or under a limit are allowed.
	Idle     Watts `json:"idle"`
	Peak     Watts `json:"peak"`
	Reserved Watts `json:"reserved"`
	// Drawn is by the newest readings, and by the model of a machine that has none.
	Drawn  Watts       `json:"drawn"`
	Source PowerSource `json:"source"`
	// Capped counts the machines on which a cap holds tasks back, and CappedPriority is the highest of those tasks.
	Capped         int  `json:"capped"`
	CappedPriority *int `json:"capped_priority,omitempty"`
	// OverSince is set while it draws more than its limit.
	OverSince time.Time `json:"over_since,omitzero"`
	// Problem is that of one of its machines.
	Problem string `json:"problem,omitempty"`
}

// MachinePower is a machine's model, and its newest reading if that is fresh.
type MachinePower struct {
	Model PowerModel `json:"model"`
	// Drawn is by that reading, or else by the model.
	Drawn  Watts       `json:"drawn"`
	Source PowerSource `json:"source"`
	// Problem says why a sensor is not believed, or why a cap cannot be enforced.
	Problem string `json:"problem,omitempty"`
}

// PowerReading is what a PDU or another meter says that a whole domain draws.
type PowerReading struct {
	// Path is that of a domain which has a limit, and Watts what it draws.
	Path  string `json:"path"`
	Watts Watts  `json:"watts"`
}

// PostPowerReadingsRequest posts readings. They are kept in memory only.
type PostPowerReadingsRequest struct {
	Readings []PowerReading `json:"readings"`
}

// PowerQuery picks power domains.
type PowerQuery struct {
	// All adds the MSBs, rows and racks that lead to no limit.
	All bool
}
