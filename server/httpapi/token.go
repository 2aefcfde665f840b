package httpapi

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/twine/twine/structs"
)

// access says who may call a route. The zero value is the strictest.
type access int

const (
	accessAdmin access = iota
	// accessToken admits the holder of any API token.
	accessToken
	accessPublic
)

func (a access) String() string { return [...]string{"admin", "token", "public"}[a] }

const maxSecretBytes = 4096

func (h *handler) tokenRoutes() []route {
	return []route{{
		name: "getIdentity", method: http.MethodGet, path: "/v1/identity", access: accessToken,
		summary:  "Describe the caller's token",
		response: reflect.TypeFor[structs.Identity](), mediaType: mediaJSON,
		serve: func(c *call) error { return c.sendJSON(http.StatusOK, c.identity) },
	}}
}

func (c *call) authorize() (err error) {
	if c.route.access == accessPublic {
		return nil
	}

	if c.identity, err = c.authenticate(); err != nil {
		return err
	}
	if c.route.access == accessAdmin && c.identity.Role != structs.RoleAdmin {
		return structs.Errorf(structs.CodeForbidden, "only an admin may do this, and token %q has the role %q",
			c.identity.Token, c.identity.Role)
	}
	return nil
}

func (c *call) authenticate() (structs.Identity, error) {
	scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)

	if !strings.EqualFold(scheme, "Bearer") || secret == "" || len(secret) > maxSecretBytes {
		return structs.Identity{}, structs.Errorf(structs.CodeUnauthenticated,
			`this needs the header "Authorization: Bearer TOKEN", with a token such as the one in admin.json`)
	}
	return c.handler.Auth.Authenticate(c.context(), secret)
}
