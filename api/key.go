package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// Authorities returns the CAs that the cluster trusts now, for a Config.
func (c *Client) Authorities(ctx context.Context, options ReadOptions) (structs.Authorities, Meta, error) {
	return get[structs.Authorities](ctx, c, "/v1/authorities", nil, options)
}

// Keys returns the cluster's keys and join tokens, with nothing secret of them.
func (c *Client) Keys(ctx context.Context, options ReadOptions) ([]structs.Key, Meta, error) {
	return get[[]structs.Key](ctx, c, "/v1/keys", nil, options)
}

// RotateKey makes a new key or join token. The old one is accepted until it is retired.
func (c *Client) RotateKey(
	ctx context.Context, kind structs.KeyKind, request structs.RotateKeyRequest, options WriteOptions,
) (structs.RotateKeyResponse, error) {
	return write[structs.RotateKeyResponse](ctx, c, http.MethodPost, "/v1/keys/"+url.PathEscape(string(kind))+"/rotate", request, options)
}

// RetireKeys stops the cluster from accepting old keys of a kind. It fails with CodeConflict while something depends on one.
func (c *Client) RetireKeys(
	ctx context.Context, kind structs.KeyKind, request structs.RetireKeysRequest, options WriteOptions,
) (structs.RetireKeysResponse, error) {
	return write[structs.RetireKeysResponse](ctx, c, http.MethodPost, "/v1/keys/"+url.PathEscape(string(kind))+"/retire", request, options)
}
