package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/twine/twine/structs"
)

// WriteOptions go with a request that changes the cluster.
type WriteOptions struct {
	// IdempotencyKey is the idempotency key. Without one the client makes one up, which
	// covers its own retries. Give one to repeat a call that failed with
	// structs.CodeUnavailable, and never use it for another change.
	IdempotencyKey string
}

func write[T any](ctx context.Context, c *Client, method, path string, body any, options WriteOptions) (T, error) {
	var result T
	r := request{method: method, path: path, key: cmp.Or(options.IdempotencyKey, rand.Text())}
	if err := ValidateIdempotencyKey(r.key); err != nil {
		return result, err
	}

	var err error
	if body != nil {
		if r.body, err = json.Marshal(body); err != nil {
			return result, fmt.Errorf("encode the request: %w", err)
		}
	}
	if len(r.body) > structs.MaxRequestBytes {
		return result, structs.Errorf(structs.CodeTooLarge,
			"the request is %s, over the limit of %s; send less at a time",
			structs.Bytes(len(r.body)), structs.Bytes(structs.MaxRequestBytes))
	}

	result, _, err = call[T](ctx, c, r)
	return result, err
}

// writeOnly is a write whose answer says nothing.
func writeOnly(ctx context.Context, c *Client, method, path string, body any, options WriteOptions) error {
	_, err := write[struct{}](ctx, c, method, path, body, options)
	return err
}
