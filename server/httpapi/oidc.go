package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/twine/twine/structs"
)

const (
	oidcPath = "/v1/oidc"
	// signInPath is not under /v1, where whoever has no token learns nothing of the cluster.
	signInPath = "/ui/sign-in"
)

func (h *handler) oidcRoutes() []route {
	return []route{
		read(route{
			name: "getOIDC", path: oidcPath, access: accessAdmin, quiet: true,
			summary: "Say who may sign in, and as what",
		}, h.watchTokens, func(*call) (structs.OIDC, error) { return h.Tokens.OIDC() }),
		write(route{
			name: "putOIDC", method: http.MethodPut, path: oidcPath, access: accessAdmin,
			summary: "Set up sign-in, and end the sign-ins that the new rules would refuse",
		}, h.putOIDC),
		write(route{
			name: "deleteOIDC", method: http.MethodDelete, path: oidcPath, access: accessAdmin,
			summary: "Turn sign-in off, and end every sign-in",
		}, func(ctx context.Context, c *call, key string, _ empty) (structs.OIDCChange, error) {
			return h.Tokens.ConfigureOIDC(ctx, key, c.identity, nil)
		}),
		glance(route{
			name: "getSignInProvider", path: signInPath, access: accessPublic,
			summary: "Name the provider to sign in at",
		}, h.getSignInProvider),
		write(route{
			name: "signIn", method: http.MethodPost, path: signInPath, access: accessPublic,
			summary: "Trade the provider's ID token for an API token",
		}, h.signIn),
	}
}

func (h *handler) putOIDC(ctx context.Context, c *call, key string, config structs.OIDC) (structs.OIDCChange, error) {
	config = config.WithDefaults()
	if err := config.Validate(); err != nil {
		return structs.OIDCChange{}, err
	}
	return h.Tokens.ConfigureOIDC(ctx, key, c.identity, &config)
}

// getSignInProvider answers from the local copy, since catching up would let strangers write to the log.
func (h *handler) getSignInProvider(*call) (structs.OIDCProvider, error) {
	config, err := h.Tokens.OIDC()
	return config.OIDCProvider, err
}

func (h *handler) signIn(ctx context.Context, c *call, key string, request structs.SignInRequest) (structs.NewToken, error) {
	if err := request.Validate(); err != nil {
		return structs.NewToken{}, err
	}

	token, err := h.Tokens.SignIn(ctx, key, request)
	c.identity.Token, c.identity.User, c.identity.Role = token.Name, token.User, token.Role
	if err != nil {
		return structs.NewToken{}, err
	}
	c.trail.detail = "until " + token.ExpiresAt.UTC().Format(time.RFC3339)
	c.trail.targets = token.Scope
	return token, nil
}
