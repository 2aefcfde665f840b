package sensors

import (
	"context"
	"strings"

	"github.com/twine/twine/structs"
)

var gpuPowerQuery = []string{"--query-gpu=power.draw", "--format=csv,noheader,nounits"}

// readGPUs takes all the devices or none, since one that was skipped would seem to draw nothing.
func readGPUs(ctx context.Context) (sum Figure) {
	output, err := askSMI(ctx, gpuPowerQuery)
	if err != nil {
		return failed("%v", err)
	}

	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		watts, err := structs.ParseWatts(line)
		if err != nil {
			return failed("nvidia-smi gives %.40q for the power of a GPU", line)
		}
		sum = Figure{Watts: sum.Watts + watts, Known: true}
	}
	return sum
}
