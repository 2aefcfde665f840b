package httpapi

import (
	"context"
	"strings"

	"github.com/twine/twine/structs"
)

const maxSecretBytes = 4096

// A browser can put no header of its own on a WebSocket, so it offers socketProtocol, and its token after tokenProtocol.
const (
	socketProtocol = "twine"
	tokenProtocol  = "twine.token."
)

func (h *handler) tokenRoutes() []route {
	return []route{glance(route{
		name: "getIdentity", path: "/v1/identity", access: accessToken, scoped: true,
		summary: "Describe the caller's token",
	}, h.getIdentity)}
}

// secret returns that of the caller's token, or nothing.
func (c *call) secret() string {
	scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); strings.EqualFold(scheme, "Bearer") && len(secret) <= maxSecretBytes {
		return secret
	}

	for offer := range strings.SplitSeq(c.request.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if secret, found := strings.CutPrefix(strings.TrimSpace(offer), tokenProtocol); found && c.route.socket != nil {
			return secret[:min(len(secret), maxSecretBytes)]
		}
	}
	return ""
}

func (c *call) authenticate() (structs.Identity, error) {
	secret := c.secret()
	if secret == "" {
		return structs.Identity{}, structs.Errorf(structs.CodeUnauthenticated,
			`this needs the header "Authorization: Bearer TOKEN", with a token such as the one in admin.json`)
	}
	return c.handler.Auth.Authenticate(c.context(), secret)
}

// identify finds the caller and charges it. A run is charged first, since confirming its token is work for a leader.
func (c *call) identify() (err error) {
	var presumed bool
	if c.identity, presumed = c.handler.Auth.Presume(c.secret()); presumed {
		if err := c.charge(); err != nil {
			return err
		}
	}

	if c.identity, err = c.authenticate(); err != nil || presumed {
		return err
	}
	return c.charge()
}

// hold counts a blocking read or a stream as open until release is called. If the
// token ends meanwhile, so does the call's context, with that as its cause.
func (c *call) hold() (release func(), err error) {
	giveBack, err := c.takeStream()
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancelCause(c.context())
	c.request = c.request.WithContext(ctx)
	go func() { cancel(c.handler.Auth.AwaitEnd(ctx, c.identity)) }()

	return func() {
		cancel(nil)
		giveBack()
	}, nil
}

// tokenEnded returns the refusal of a call whose token has ended while it was held, or nil.
func (c *call) tokenEnded() error {
	if cause := context.Cause(c.context()); structs.CodeOf(cause) == structs.CodeUnauthenticated {
		return cause
	}
	return nil
}

func (*handler) getIdentity(c *call) (structs.Identity, error) { return c.identity, nil }
