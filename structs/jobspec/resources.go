package jobspec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func resourceFields(resources *structs.TaskResources) []field {
	return []field{
		attribute("cpu", &resources.CPU, nonZero(cores)),
		attribute("cpu_max", &resources.CPUMax, cores),
		attribute("exclusive", &resources.Exclusive, boolean),
		attribute("memory", &resources.Memory, nonZero(size)),
		attribute("gpu", &resources.GPU, gpus),
		attribute("power", &resources.Power, nonZero(watts)),
		attribute("gpu_models", &resources.GPUModels, texts(`["T4", "A100*"]`)),
		attribute("custom", &resources.Custom, customResources),
		attribute("hugepages", &resources.Hugepages, hugepages),
	}
}

var customAmount = parsed(func(plain string) (int64, error) {
	amount, err := strconv.ParseInt(strings.TrimSpace(plain), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number from 0 to %d", quote(plain), int64(structs.MaxCustomAmount))
	}
	return amount, nil
})

func customResources(value cty.Value) (structs.CustomResources, error) {
	amounts, err := mapOf(`{ fpga = 1 }`, unknownAs(cty.Zero, customAmount))(value)
	if err != nil {
		return "", err
	}
	return structs.NewCustomResources(amounts)
}

func hugepages(value cty.Value) (structs.Hugepages, error) {
	return mapOf(`{ "2MiB" = 64 }`, wholeNumber)(value)
}
