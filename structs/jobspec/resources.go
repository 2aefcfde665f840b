package jobspec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

var gpuModels = texts(`["T4", "A100*"]`)

var customAmount = parsed(func(plain string) (int64, error) {
	amount, err := strconv.ParseInt(strings.TrimSpace(plain), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number from 0 to %d", quote(plain), int64(structs.MaxCustomAmount))
	}
	return amount, nil
})

func customResources(value cty.Value) (structs.CustomResources, error) {
	if !isMap(value) {
		return "", errors.New(`a map is needed, such as { fpga = 1 }`)
	}

	amounts := map[string]int64{}
	for name, element := range value.Elements() {
		if !element.IsKnown() || element.IsNull() {
			amounts[name.AsString()] = 0 // Its name is still checked.
			continue
		}

		amount, err := customAmount(element)
		if err != nil {
			return "", fmt.Errorf("%s: %w", quote(name.AsString()), err)
		}
		amounts[name.AsString()] = amount
	}
	return structs.NewCustomResources(amounts)
}
