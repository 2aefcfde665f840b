package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// UpgradeStatus says what each member runs, and whether every server is up to date.
func (c *Client) UpgradeStatus(ctx context.Context) (structs.UpgradeStatus, error) {
	status, _, err := get[structs.UpgradeStatus](ctx, c, "/v1/operator/upgrade", nil, ReadOptions{})
	return status, err
}

// FinalizeUpgrade raises the cluster's feature level. No build that supports only a lower one can be a server after that.
func (c *Client) FinalizeUpgrade(
	ctx context.Context, request structs.FinalizeUpgradeRequest, options WriteOptions,
) (structs.FinalizeUpgradeResponse, error) {
	return write[structs.FinalizeUpgradeResponse](ctx, c, http.MethodPost, "/v1/operator/upgrade/finalize", request, options)
}
