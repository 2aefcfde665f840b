package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

const (
	tokensPath = "/v1/tokens"
	oidcPath   = "/v1/oidc"
	signInPath = "/ui/sign-in"
)

// Tokens returns one page of the API tokens. No call returns a secret twice.
func (c *Client) Tokens(ctx context.Context, filter structs.TokenQuery, options ReadOptions) ([]structs.Token, Meta, error) {
	query := url.Values{}
	if filter.All {
		query.Set("all", "true")
	}
	return get[[]structs.Token](ctx, c, tokensPath, query, options)
}

// AllTokens returns every page of Tokens.
func (c *Client) AllTokens(ctx context.Context, filter structs.TokenQuery) ([]structs.Token, error) {
	return allPages(func(options ReadOptions) ([]structs.Token, Meta, error) { return c.Tokens(ctx, filter, options) })
}

// CreateToken makes an API token.
func (c *Client) CreateToken(ctx context.Context, request structs.CreateTokenRequest, options WriteOptions) (structs.NewToken, error) {
	return write[structs.NewToken](ctx, c, http.MethodPost, tokensPath, request, options)
}

// RevokeTokens ends a token, or a user's sign-ins, with all that they hold open.
func (c *Client) RevokeTokens(
	ctx context.Context, request structs.RevokeTokensRequest, options WriteOptions,
) (structs.RevokeTokensResponse, error) {
	return write[structs.RevokeTokensResponse](ctx, c, http.MethodPost, tokensPath+"/revoke", request, options)
}

// OIDC says who may sign in, and as what.
func (c *Client) OIDC(ctx context.Context, options ReadOptions) (structs.OIDC, Meta, error) {
	return get[structs.OIDC](ctx, c, oidcPath, nil, options)
}

// PutOIDC replaces that whole, and ends the sign-ins that it would not have allowed.
func (c *Client) PutOIDC(ctx context.Context, config structs.OIDC, options WriteOptions) (structs.OIDCChange, error) {
	return write[structs.OIDCChange](ctx, c, http.MethodPut, oidcPath, config, options)
}

// DeleteOIDC turns sign-in off, and ends every sign-in.
func (c *Client) DeleteOIDC(ctx context.Context, options WriteOptions) (structs.OIDCChange, error) {
	return write[structs.OIDCChange](ctx, c, http.MethodDelete, oidcPath, nil, options)
}

// SignInProvider names the provider to sign in at. It needs no token.
func (c *Client) SignInProvider(ctx context.Context) (structs.OIDCProvider, error) {
	provider, _, err := get[structs.OIDCProvider](ctx, c, signInPath, nil, ReadOptions{})
	return provider, err
}

// SignIn trades that provider's ID token for an API token. It needs no token, and the client does not take up the new one.
func (c *Client) SignIn(ctx context.Context, request structs.SignInRequest, options WriteOptions) (structs.NewToken, error) {
	return write[structs.NewToken](ctx, c, http.MethodPost, signInPath, request, options)
}
