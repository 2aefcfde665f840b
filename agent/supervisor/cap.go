package supervisor

import (
	"context"

	"github.com/twine/twine/structs"
)

// Cap bounds a run's CPU, which still never passes its own CPUMax. Zero releases it.
type Cap struct {
	Key Key         `json:"key"`
	CPU structs.CPU `json:"cpu,omitempty"`
}

// Cap sets caps, which live in the runs' cgroups and so outlast agent and supervisor. It passes over a
// run that has no main process. One that fails keeps no other from being set.
func (c *Client) Cap(ctx context.Context, caps []Cap) error {
	if len(caps) == 0 {
		return nil
	}
	return c.repeat(ctx, request{Cap: caps})
}
