package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

func secretPath(entitlement, name string) string {
	return "/v1/secrets/" + url.PathEscape(cmp.Or(entitlement, structs.DefaultEntitlement)) + "/" + url.PathEscape(name)
}

// Secrets returns one page of an entitlement's secrets, or of all if it is empty. No call returns a value.
func (c *Client) Secrets(ctx context.Context, entitlement string, options ReadOptions) ([]structs.Secret, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.Secret](ctx, c, "/v1/secrets", query, options)
}

// AllSecrets returns every page of Secrets.
func (c *Client) AllSecrets(ctx context.Context, entitlement string) ([]structs.Secret, error) {
	return allPages(func(options ReadOptions) ([]structs.Secret, Meta, error) { return c.Secrets(ctx, entitlement, options) })
}

// PutSecret gives a secret a value, and begins a rollout of each job that has an older one.
func (c *Client) PutSecret(
	ctx context.Context, entitlement, name string, value []byte, options WriteOptions,
) (structs.SecretChange, error) {
	request := structs.PutSecretRequest{ValueBase64: base64.StdEncoding.EncodeToString(value)}
	return write[structs.SecretChange](ctx, c, http.MethodPut, secretPath(entitlement, name), request, options)
}

// DeleteSecret removes a secret that no job needs, with all its versions.
func (c *Client) DeleteSecret(ctx context.Context, entitlement, name string, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodDelete, secretPath(entitlement, name), nil, options)
}
