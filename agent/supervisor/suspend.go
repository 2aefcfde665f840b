package supervisor

import "context"

type suspendRequest struct {
	Key       Key  `json:"key"`
	Suspended bool `json:"suspended,omitempty"`
}

// Suspend freezes a run, or thaws it, which its next RunState shows. That outlasts agent and supervisor. It passes
// over a run that has no main process, is stopping, or is just starting a command. A stop thaws a run by itself.
func (c *Client) Suspend(ctx context.Context, key Key, suspended bool) error {
	return c.repeat(ctx, request{Suspend: &suspendRequest{Key: key, Suspended: suspended}})
}
