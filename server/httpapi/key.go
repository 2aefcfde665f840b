package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Keys lists, rotates and retires the cluster's keys and join tokens.
type Keys interface {
	Authorities() (structs.Authorities, error)
	ListKeys(ctx context.Context) ([]structs.Key, error)
	WatchKeys(ctx context.Context) <-chan struct{}
	// These get a kind and a request that are valid.
	RotateKey(ctx context.Context, key string, kind structs.KeyKind, request structs.RotateKeyRequest) (structs.RotateKeyResponse, error)
	RetireKeys(ctx context.Context, key string, kind structs.KeyKind, request structs.RetireKeysRequest) (structs.RetireKeysResponse, error)
}

func (h *handler) keyRoutes() []route {
	watch := func(ctx context.Context, _ *call) <-chan struct{} { return h.Keys.WatchKeys(ctx) }
	return []route{
		read(route{
			name: "getAuthorities", path: "/v1/authorities", access: accessToken, scoped: true,
			summary: "Get the certificates of the CAs that the cluster trusts",
		}, watch, func(*call) (structs.Authorities, error) { return h.Keys.Authorities() }),
		read(route{
			name: "listKeys", path: "/v1/keys", access: accessAdmin,
			summary: "List the cluster's keys and join tokens, and what depends on the old ones",
		}, watch, h.listKeys),
		write(route{
			name: "rotateKey", method: http.MethodPost, path: "/v1/keys/{kind}/rotate", access: accessAdmin,
			summary: "Make a new key or join token. The old one is accepted until it is retired",
		}, h.rotateKey),
		write(route{
			name: "retireKeys", method: http.MethodPost, path: "/v1/keys/{kind}/retire", access: accessAdmin,
			summary: "Stop accepting old keys or join tokens",
		}, h.retireKeys),
	}
}

func (h *handler) listKeys(c *call) ([]structs.Key, error) {
	return h.Keys.ListKeys(c.context())
}

func (h *handler) rotateKey(ctx context.Context, c *call, key string, request structs.RotateKeyRequest) (structs.RotateKeyResponse, error) {
	kind := structs.KeyKind(c.pathValue("kind"))
	if err := request.Validate(kind); err != nil {
		return structs.RotateKeyResponse{}, err
	}
	return h.Keys.RotateKey(ctx, key, kind, request)
}

func (h *handler) retireKeys(
	ctx context.Context, c *call, key string, request structs.RetireKeysRequest,
) (structs.RetireKeysResponse, error) {
	kind := structs.KeyKind(c.pathValue("kind"))
	if err := kind.Validate(); err != nil {
		return structs.RetireKeysResponse{}, err
	}
	return h.Keys.RetireKeys(ctx, key, kind, request)
}
