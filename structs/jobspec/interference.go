package jobspec

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func interferenceFields(interference *structs.Interference) []field {
	return []field{
		attribute("latency_sensitive", &interference.LatencySensitive, boolean),
		attribute("heavy_on", &interference.HeavyOn, sharedResources),
		attribute("infer", &interference.Infer, pointer(boolean)),
	}
}

func sharedResources(value cty.Value) (resources []structs.SharedResource, err error) {
	names, err := texts(`["cpu", "disk"]`)(value)
	for _, name := range names {
		resources = append(resources, structs.SharedResource(name))
	}
	return resources, err
}
