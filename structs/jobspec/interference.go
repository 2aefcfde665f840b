package jobspec

import "github.com/twine/twine/structs"

func interferenceFields(interference *structs.Interference) []field {
	return []field{
		attribute("latency_sensitive", &interference.LatencySensitive, boolean),
		attribute("heavy_on", &interference.HeavyOn, listOf(`["cpu", "disk"]`, word[structs.SharedResource])),
		attribute("infer", &interference.Infer, pointer(boolean)),
	}
}
