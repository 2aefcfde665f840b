package jobspec

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

var watts = parsed(structs.ParseWatts)

var ratio = parsed(func(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a ratio, such as 1.5", quote(text))
	}
	return number, nil
})

func powerCurve(value cty.Value) (draws []structs.Watts, err error) {
	if !isList(value) || value.LengthInt() == 0 {
		return nil, errors.New(`a list is needed, such as ["60W", "160W", "300W"]`)
	}
	for _, element := range value.Elements() {
		draw, err := watts(element)
		if err != nil {
			return nil, fmt.Errorf("element %d: %w", len(draws), err)
		}
		draws = append(draws, draw)
	}
	return draws, nil
}

func powerDomainFields(domain *structs.PowerDomain) []field {
	return []field{attribute("limit", &domain.Limit, nonZero(watts)), attribute("overcommit", &domain.Overcommit, nonZero(ratio))}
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
