package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Tokens makes and ends API tokens. Its requests are valid.
type Tokens interface {
	ListTokens(ended bool, page paging.Page) (tokens []structs.Token, next string)
	// WatchTokens covers OIDC too.
	WatchTokens(ctx context.Context) <-chan struct{}
	// CreateToken gets the caller's own secret, with which a repeated request gets the first answer.
	CreateToken(
		ctx context.Context, key string, by structs.Identity, credential string, request structs.CreateTokenRequest,
	) (structs.NewToken, error)
	RevokeTokens(
		ctx context.Context, key string, by structs.Identity, request structs.RevokeTokensRequest,
	) (structs.RevokeTokensResponse, error)

	OIDC() (structs.OIDC, error)
	// ConfigureOIDC gets nil to end sign-in.
	ConfigureOIDC(ctx context.Context, key string, by structs.Identity, config *structs.OIDC) (structs.OIDCChange, error)
	// SignIn names the user, if it can, also with an error.
	SignIn(ctx context.Context, key string, request structs.SignInRequest) (structs.NewToken, error)
}

const tokensPath = "/v1/tokens"

func (h *handler) apiTokenRoutes() []route {
	return []route{
		read(paged(route{
			name: "listTokens", path: tokensPath, access: accessAdmin, quiet: true,
			summary: "List the API tokens, without their secrets",
			query:   []parameter{{name: "all", kind: kindFlag, description: "Also those that have ended and are still remembered"}},
		}), h.watchTokens, h.listTokens),
		write(route{
			name: "createToken", method: http.MethodPost, path: tokensPath, access: accessAdmin,
			summary: "Make an API token, and give its secret",
		}, h.createToken),
		write(route{
			name: "revokeTokens", method: http.MethodPost, path: tokensPath + "/revoke", access: accessAdmin,
			summary: "End a token, or a user's sign-ins, with all that they hold open",
		}, h.revokeTokens),
	}
}

func (h *handler) watchTokens(ctx context.Context, _ *call) <-chan struct{} {
	return h.Tokens.WatchTokens(ctx)
}

func (h *handler) listTokens(c *call) (tokens []structs.Token, _ error) {
	tokens, c.next = h.Tokens.ListTokens(c.flag("all"), c.page)
	return tokens, nil
}

func (h *handler) createToken(ctx context.Context, c *call, key string, request structs.CreateTokenRequest) (structs.NewToken, error) {
	if err := request.Validate(); err != nil {
		return structs.NewToken{}, err
	}
	return h.Tokens.CreateToken(ctx, key, c.identity, c.secret(), request)
}

func (h *handler) revokeTokens(
	ctx context.Context, c *call, key string, request structs.RevokeTokensRequest,
) (structs.RevokeTokensResponse, error) {
	if err := request.Validate(); err != nil {
		return structs.RevokeTokensResponse{}, err
	}
	return h.Tokens.RevokeTokens(ctx, key, c.identity, request)
}
