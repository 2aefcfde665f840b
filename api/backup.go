package api

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/structs"
)

// SaveSnapshot writes a snapshot of the whole cluster, which holds its keys. After an error, what was written is of no use.
func (c *Client) SaveSnapshot(ctx context.Context, w io.Writer) error {
	answer, err := c.send(ctx, request{method: http.MethodGet, path: "/v1/operator/snapshot", stream: true})
	if err != nil {
		return err
	}
	if answer.refusal != nil {
		return answer.refusal
	}
	defer answer.discard()

	if err := archive.Copy(w, answer.stream); err != nil {
		return fmt.Errorf("the snapshot did not arrive whole: %w", err)
	}
	return nil
}

// Recovery says whether the cluster has been restored and waits to be resumed, and what that would do.
func (c *Client) Recovery(ctx context.Context) (structs.Recovery, error) {
	recovery, _, err := get[structs.Recovery](ctx, c, "/v1/operator/recovery", nil, ReadOptions{})
	return recovery, err
}

// FinishRecovery resumes a restored cluster, if the plan is still that of Recovery. It does nothing to one that is not held.
func (c *Client) FinishRecovery(ctx context.Context, request structs.FinishRecoveryRequest, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodPost, "/v1/operator/recovery/finish", request, options)
}
