package jobspec

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func powerCurve(value cty.Value) ([]structs.Watts, error) {
	const example = `["60W", "160W", "300W"]`
	draws, err := listOf(example, watts)(value)
	if err == nil && len(draws) == 0 {
		err = errors.New("a list is needed, such as " + example)
	}
	return draws, err
}

func powerDomainFields(domain *structs.PowerDomain) []field {
	return []field{attribute("limit", &domain.Limit, nonZero(watts)), attribute("overcommit", &domain.Overcommit, nonZero(share))}
}

func (r *reader) readPowerDomain(block *hcl.Block) (domain structs.PowerDomain, identity string) {
	b := r.newBlockReader(block, func() []field { return powerDomainFields(&structs.PowerDomain{}) })
	domain.Path = b.name
	b.readBody(block.Body, "", "", powerDomainFields(&domain))

	if err := domain.Validate(); err != nil {
		b.refuseAll([]*structs.Error{structs.AsError(err)})
	}
	return domain, b.name
}
