package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/twine/twine/structs"
)

// Links signs browsers in to the web pages.
type Links interface {
	// MakeLink gets the caller's own secret as the credential.
	MakeLink(by structs.Identity, credential string) (structs.PageLink, error)
	UseLink(ctx context.Context, code string) (structs.PageToken, error)
}

func (h *handler) linkRoutes() []route {
	return []route{
		write(route{
			name: "createPageLink", method: http.MethodPost, path: "/v1/page-links", access: accessViewer, scoped: true,
			summary: "Make a one-time link that signs a browser in as the caller",
		}, func(_ context.Context, c *call, _ string, _ empty) (structs.PageLink, error) {
			return h.Links.MakeLink(c.identity, c.secret())
		}),
		write(route{
			name: "usePageLink", method: http.MethodPost, path: signInPath + "/link", access: accessPublic,
			summary: "Trade a link's code for a page's token",
		}, h.usePageLink),
	}
}

func (h *handler) usePageLink(ctx context.Context, c *call, _ string, request structs.UsePageLinkRequest) (structs.PageToken, error) {
	token, err := h.Links.UseLink(ctx, request.Code)
	if err != nil {
		return structs.PageToken{}, err
	}

	holder, err := h.Auth.Authenticate(ctx, token.Secret)
	c.identity.Token, c.identity.User, c.identity.Role = holder.Token, holder.User, holder.Role
	if err != nil {
		return structs.PageToken{}, err
	}
	c.trail.detail = "until " + token.ExpiresAt.UTC().Format(time.RFC3339)
	return token, nil
}
