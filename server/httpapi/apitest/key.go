package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// Authorities implements httpapi.Keys.
func (*Backend) Authorities() (structs.Authorities, error) { return structs.Authorities{}, nil }

// ListKeys implements httpapi.Keys. A Backend has none.
func (*Backend) ListKeys(context.Context) ([]structs.Key, error) { return nil, nil }

// WatchKeys implements httpapi.Keys.
func (*Backend) WatchKeys(context.Context) <-chan struct{} { return nil }

// RotateKey implements httpapi.Keys.
func (*Backend) RotateKey(
	_ context.Context, _ string, kind structs.KeyKind, _ structs.RotateKeyRequest,
) (structs.RotateKeyResponse, error) {
	return structs.RotateKeyResponse{Kind: kind, ID: "new"}, nil
}

// RetireKeys implements httpapi.Keys.
func (*Backend) RetireKeys(
	_ context.Context, _ string, kind structs.KeyKind, _ structs.RetireKeysRequest,
) (structs.RetireKeysResponse, error) {
	return structs.RetireKeysResponse{Kind: kind, IDs: []string{}}, nil
}
