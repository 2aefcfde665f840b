// Package power keeps what machines draw within their domains' limits, outside the log. Each server relays its agents'
// readings to root's leader, and brings back the caps. Warden is that leader's pure core. What may be reserved is not its business.
package power

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const (
	// A reading counts for so many of its intervals.
	freshIntervals = 3
	// limitedFreshness outlasts an agent's change of server.
	limitedFreshness = 5 * time.Second
	// MeterFreshness is how long a meter's reading corrects those of the machines.
	MeterFreshness = time.Minute
)

// Warden holds the readings, and what has been decided of them. A new leader starts with an empty one.
type Warden struct {
	controller capping.Controller
	reports    map[string]heard
	meters     map[string]*meter

	// caps has those of each machine that was judged, and judged the domains that have such a machine.
	caps   map[string][]capping.Cap
	judged map[string]judgement
	// announced is how events have left each domain that is not calm, and shedAt when tasks were last sent out of it.
	announced map[string]root.PowerChange
	shedAt    map[string]time.Time
}

type heard struct {
	peer.PowerReport

	at time.Time
}

// meter is a domain's own reading. Between two, its machines' readings say how the draw moves.
type meter struct {
	watts structs.Watts
	at    time.Time
	// unmetered is by how much it passed the sum of those, once that is known.
	unmetered *structs.Watts
}

type judgement struct {
	capping.Verdict

	limit    structs.Watts
	machines []string
	// starvedSince is set while caps hold back work of the default priority or more.
	starvedSince time.Time
}

// NewWarden returns one that has heard nothing.
func NewWarden() *Warden {
	return &Warden{
		reports: map[string]heard{}, meters: map[string]*meter{}, announced: map[string]root.PowerChange{}, shedAt: map[string]time.Time{},
	}
}

// Hear takes machines' readings.
func (w *Warden) Hear(now time.Time, reports []peer.PowerReport) {
	for _, report := range reports {
		w.reports[report.Machine] = heard{report, now}
	}
}

// Meter takes the readings of domains, all or none.
func (w *Warden) Meter(now time.Time, pool *root.State, readings []structs.PowerReading) error {
	grid := &pool.Machines.Grid
	for _, reading := range readings {
		domain, sum := grid.Limits.Get(reading.Path), grid.Sum(reading.Path)
		if domain == nil {
			return structs.Errorf(structs.CodeNotFound, "power domain %.200q has no limit: see `twine power status`", reading.Path)
		}
		if least, most := max(1, sum.Idle/4), 3*max(sum.Peak, domain.Limit); reading.Watts < least || reading.Watts > most {
			return structs.Errorf(structs.CodeInvalid,
				"power domain %s cannot draw %s, since its machines draw from %s to %s, so no reading was taken",
				reading.Path, reading.Watts, sum.Idle.Rounded(), sum.Peak.Rounded())
		}
	}

	for _, reading := range readings {
		w.meters[reading.Path] = &meter{watts: reading.Watts, at: now}
	}
	return nil
}

// Caps returns those of a machine, and whether it has been judged.
func (w *Warden) Caps(machine string) (caps []capping.Cap, judged bool) {
	caps, judged = w.caps[machine]
	return caps, judged
}

// Step judges each domain that has a reading.
func (w *Warden) Step(now time.Time, pool *root.State) {
	w.forgetStale(now, pool)

	var ids []string
	var readings []capping.Reading
	byPath := map[string]*capping.Domain{}
	domainOf := func(limit *structs.PowerDomain) *capping.Domain {
		if byPath[limit.Path] == nil {
			sum := pool.Machines.Grid.Sum(limit.Path)
			byPath[limit.Path] = &capping.Domain{Path: limit.Path, Limit: limit.Limit, Unmetered: sum.Idle + sum.Allowed}
		}
		return byPath[limit.Path]
	}

	for _, machine := range w.limitedReporters(pool) {
		for _, limit := range pool.Machines.Grid.Over(machine.Facts) {
			domain := domainOf(limit)
			domain.Machines = append(domain.Machines, len(ids))
			domain.Unmetered -= machine.Power.Model.Idle + machine.Power.Allowance
		}
		ids, readings = append(ids, machine.ID), append(readings, w.reports[machine.ID].Reading)
	}
	for path := range w.meters {
		domainOf(pool.Machines.Grid.Limits.Get(path))
	}
	w.countSilent(&pool.Machines.Grid, byPath)

	domains := narrowestFirst(byPath)
	w.correct(domains, readings)
	caps, verdicts := w.controller.Step(now, domains, readings)

	before := w.judged
	w.caps, w.judged = make(map[string][]capping.Cap, len(ids)), make(map[string]judgement, len(domains))
	for i, id := range ids {
		w.caps[id] = caps[i]
	}
	for i, domain := range domains {
		j := judgement{Verdict: verdicts[i], limit: domain.Limit}
		if !j.ShortSince.IsZero() && j.Priority >= structs.DefaultPriority {
			j.starvedSince = cmp.Or(before[domain.Path].starvedSince, now)
		}
		for _, machine := range domain.Machines {
			j.machines = append(j.machines, ids[machine])
		}
		w.judged[domain.Path] = j
	}
}

// countSilent counts a real machine with no reading for the most that it lets itself draw, since it may be only cut off.
// That may be more or less than its allowance, which a simulated one counts for.
func (w *Warden) countSilent(grid *broker.Grid, byPath map[string]*capping.Domain) {
	if len(byPath) == 0 {
		return
	}
	for machine := range grid.Limited() {
		if _, reports := w.reports[machine.ID]; reports || machine.Simulated() {
			continue
		}

		model := &machine.Power.Model
		alone := min(max(capping.Target(Share(grid, machine)), model.Idle), model.Peak)
		for _, limit := range grid.Over(machine.Facts) {
			if domain := byPath[limit.Path]; domain != nil {
				domain.Unmetered += alone - model.Idle - machine.Power.Allowance
			}
		}
	}
}

func (w *Warden) forgetStale(now time.Time, pool *root.State) {
	maps.DeleteFunc(w.reports, func(_ string, report heard) bool { return now.Sub(report.at) > freshIntervals*peer.LoadInterval })
	for id := range w.caps {
		if machine := pool.Machines.Get(id); machine != nil && machine.Power != nil && now.Sub(w.reports[id].at) > limitedFreshness {
			delete(w.reports, id)
		}
	}
	maps.DeleteFunc(w.meters, func(path string, m *meter) bool {
		return now.Sub(m.at) > MeterFreshness || pool.Machines.Grid.Limits.Get(path) == nil
	})
}

func (w *Warden) limitedReporters(pool *root.State) (machines []*broker.Machine) {
	if pool.Machines.Grid.Limits.Len() == 0 {
		return nil
	}
	for id := range w.reports {
		if machine := pool.Machines.Get(id); machine != nil && machine.Power != nil {
			machines = append(machines, machine)
		}
	}
	slices.SortFunc(machines, func(a, b *broker.Machine) int { return cmp.Compare(a.ID, b.ID) })
	return machines
}

func narrowestFirst(byPath map[string]*capping.Domain) (domains []capping.Domain) {
	for _, domain := range byPath {
		domains = append(domains, *domain)
	}
	slices.SortFunc(domains, func(a, b capping.Domain) int {
		return cmp.Or(cmp.Compare(strings.Count(b.Path, "/"), strings.Count(a.Path, "/")), cmp.Compare(a.Path, b.Path))
	})
	return domains
}

// correct adds what meters have seen beyond the machines' readings, to their own domains and to those around them.
func (w *Warden) correct(domains []capping.Domain, readings []capping.Reading) {
	inner := map[string]structs.Watts{}
	for i := range domains {
		domain := &domains[i]
		if domain.Unmetered += inner[domain.Path]; w.meters[domain.Path] == nil {
			continue
		}

		m := w.meters[domain.Path]
		if m.unmetered == nil {
			m.unmetered = new(m.watts - domain.Unmetered)
			for _, machine := range domain.Machines {
				*m.unmetered -= readings[machine].Watts
			}
		}
		domain.Unmetered += *m.unmetered
		for _, path := range around(domain.Path) {
			inner[path] += *m.unmetered
		}
	}
}

// around returns the paths of the domains that contain one.
func around(path string) (paths []string) {
	for i, letter := range path {
		if letter == '/' {
			paths = append(paths, path[:i])
		}
	}
	return paths
}

// Share returns the most that a limited machine may draw with no orders. The shares of a domain's machines come to its limit.
func Share(grid *broker.Grid, machine *broker.Machine) structs.Watts {
	share := structs.MaxWatts
	for _, domain := range grid.Over(machine.Facts) {
		sum := grid.Sum(domain.Path)
		own, all := machine.Power.Allowance+structs.Watt, sum.Allowed+structs.Watts(sum.Machines)*structs.Watt
		share = min(share, machine.Power.Model.Idle+max(0, domain.Limit-sum.Idle).Part(int64(own), int64(all)))
	}
	return share
}
