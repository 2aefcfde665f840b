package promise

import (
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Outlook is how one entitlement's promise stands.
type Outlook struct {
	// Shortfalls are what cannot be kept now, or else what its buffer does not cover.
	Shortfalls []Shortfall
	// Short says that the promise cannot be kept even with no loss.
	Short bool
	// Losses says, of each domain whose loss would leave it shorter, which quotas and by how much. A domain
	// with no machine for a quota does not count, though its loss may send others after that quota's machines.
	Losses map[Domain]string
}

// Assess says what the entitlement could be given once all others are served, so where
// several contend for too few machines, each is short. A child's outlook is its parent's.
func Assess(fleet *Fleet, promises Promises, entitlement string) Outlook {
	p := newProblem(fleet.layout(), promises)
	spec := p.spec(entitlement)
	if spec != nil && spec.Parent != "" {
		spec = p.spec(spec.Parent)
	}

	outlook := Outlook{Losses: map[Domain]string{}}
	if spec == nil {
		return outlook
	}

	own := func(d *demand) bool { return d.owner == spec }
	if slices.ContainsFunc(p.demands, own) {
		for _, d := range p.demands {
			if own(d) {
				d.tier = tierAsked
			}
		}
		s := p.solve(p.lastly(own), p.prices())
		outlook.Shortfalls = s.shortfalls(own)
		outlook.Short = len(outlook.Shortfalls) > 0

		if ofMSBs := outlook.noteLosses(s); spec.Buffer != "" && len(outlook.Shortfalls) == 0 {
			outlook.Shortfalls = deepest(ofMSBs)
		}
	}
	outlook.Shortfalls = append(outlook.Shortfalls, p.overdrawn(spec)...)
	return outlook
}

// noteLosses fills in Losses, and returns the shortfalls that the loss of an MSB would cause.
func (o *Outlook) noteLosses(s *solver) (ofMSBs []Shortfall) {
	domains := s.domainsAt(LevelRegion, LevelDatacenter, LevelMSB)
	losses := s.losses(domains)

	for _, domain := range domains {
		var parts []string
		for _, shortfall := range losses[domain] {
			if shortfall.gone > 0 {
				parts = append(parts, shortfall.brief())
			}
		}
		if len(parts) > 0 {
			o.Losses[domain] = strings.Join(parts, "; ")
		}
		if domain.Level == LevelMSB {
			ofMSBs = append(ofMSBs, losses[domain]...)
		}
	}
	return ofMSBs
}

func (p *problem) spec(name string) *structs.Entitlement {
	if i := slices.IndexFunc(p.specs, func(spec *structs.Entitlement) bool { return spec.Name == name }); i >= 0 {
		return p.specs[i]
	}
	return nil
}
