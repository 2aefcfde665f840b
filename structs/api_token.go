package structs

import (
	"cmp"
	"slices"
	"time"
)

// The bounds on API tokens.
const (
	// MaxTokens bounds the tokens that admins have made, and again those of sign-ins.
	MaxTokens = 10_000
	// maxScope bounds the entitlements of one token.
	maxScope = 256
	// DefaultTokenTTL is how long a token lasts unless it is told otherwise, and maxTokenTTL the most short of for ever.
	DefaultTokenTTL = Duration(90 * 24 * time.Hour)
	maxTokenTTL     = 10 * MaxDuration
	MinTokenTTL     = Duration(time.Second)

	MaxTokenRate    = 100_000
	MaxTokenStreams = 10_000
	minTokenBody    = KiB
)

// TokenLimits bound what one token asks of each server. Zero is the default of its role.
type TokenLimits struct {
	// Rate is in requests a second. Ten seconds' worth may come at once.
	Rate int `json:"rate,omitempty"`
	// Streams counts the blocking reads, streams and sessions that are open.
	Streams int `json:"streams,omitempty"`
	// Body bounds that of one request.
	Body Bytes `json:"body,omitempty"`
}

// WithDefaults fills in the limits of a token with the role.
func (l TokenLimits) WithDefaults(role Role) TokenLimits {
	usual := TokenLimits{Rate: 200, Streams: 1000, Body: MaxRequestBytes}
	if role == RoleAdmin {
		usual.Rate, usual.Streams = 10_000, 5000
	}
	return TokenLimits{Rate: cmp.Or(l.Rate, usual.Rate), Streams: cmp.Or(l.Streams, usual.Streams), Body: cmp.Or(l.Body, usual.Body)}
}

// CreateTokenRequest asks for a new API token.
type CreateTokenRequest struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Scope is left out for the whole cluster.
	Scope Scope `json:"scope,omitzero"`
	// TTL is DefaultTokenTTL if it is left out.
	TTL *Duration `json:"ttl,omitempty"`
	// NoExpiry makes a token that lasts until it is revoked.
	NoExpiry bool        `json:"no_expiry,omitempty"`
	Limits   TokenLimits `json:"limits,omitzero"`
}

// Validate checks the request on its own.
func (r CreateTokenRequest) Validate() error {
	var p problems
	p.add("name", ValidateName("token", r.Name))
	validateGrant(&p, "", r.Role, r.Scope)

	switch {
	case r.TTL != nil && r.NoExpiry:
		p.invalid("ttl", "and no_expiry contradict each other: give one of them")
	case r.TTL != nil:
		checkRange(&p, "ttl", *r.TTL, MinTokenTTL, maxTokenTTL)
	}

	limits := r.Limits.WithDefaults(r.Role)
	checkRange(&p, "limits.rate", limits.Rate, 1, MaxTokenRate)
	checkRange(&p, "limits.streams", limits.Streams, 1, MaxTokenStreams)
	checkRange(&p, "limits.body", limits.Body, minTokenBody, MaxRequestBytes)
	return p.first()
}

// validateGrant checks a role with its scope. An admin can run anything on any machine, so no scope could hold one.
func validateGrant(p *problems, prefix string, role Role, scope Scope) {
	switch {
	case !slices.Contains(rankedRoles, role):
		p.invalid(prefix+"role", "is %s, not admin, operator, deployer, viewer or metrics", quote(string(role)))
	case scope == nil:
	case role == RoleAdmin:
		p.invalid(prefix+"scope", "cannot hold an admin, who reaches every machine: give the role operator")
	case role == RoleMetrics:
		p.invalid(prefix+"scope", "does not apply to the role metrics, since metrics are about the whole cluster")
	case len(scope) == 0:
		p.invalid(prefix+"scope", "is empty: name an entitlement, or leave it out for the whole cluster")
	case p.fits(prefix+"scope", len(scope), maxScope, "entitlements"):
		for _, name := range scope {
			p.add(prefix+"scope", ValidateName("entitlement", name))
		}
	}
}

// TokenState says whether a token still opens the API.
type TokenState string

// The states of a token.
const (
	TokenActive  TokenState = "active"
	TokenExpired TokenState = "expired"
	TokenRevoked TokenState = "revoked"
)

// Token describes an API token, without its secret.
type Token struct {
	Name  string     `json:"name"`
	State TokenState `json:"state"`
	Role  Role       `json:"role"`
	Scope Scope      `json:"scope,omitempty"`
	// User is set for the token of a sign-in, and CreatedBy for any other but the founder's.
	User      string    `json:"user,omitempty"`
	CreatedBy string    `json:"created_by,omitempty"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	// ExpiresAt is absent if it never does. Of a revoked token it is when that happened.
	ExpiresAt time.Time   `json:"expires_at,omitzero"`
	Limits    TokenLimits `json:"limits"`
}

// NewToken is the only answer that holds a token's secret.
type NewToken struct {
	Token

	// Secret is what a client sends as its bearer token.
	Secret   string   `json:"secret"`
	Warnings []string `json:"warnings,omitempty"`
}

// RevokeTokensRequest names a token, or the user whose sign-ins are all to end.
type RevokeTokensRequest struct {
	Name string `json:"name,omitempty"`
	// User has all of that user's sign-ins end.
	User string `json:"user,omitempty"`
	// Force confirms that no admin token without an expiry will be left.
	Force bool `json:"force,omitempty"`
}

// Validate checks the request on its own.
func (r RevokeTokensRequest) Validate() error {
	var p problems
	if (r.Name == "") == (r.User == "") {
		p.invalid("name", "or user must be given, and not both")
	}
	p.fits("name", len(r.Name), 2*MaxUserBytes, "bytes")
	p.fits("user", len(r.User), MaxUserBytes, "bytes")
	return p.first()
}

// RevokeTokensResponse is the answer to a RevokeRequest.
type RevokeTokensResponse struct {
	// Tokens are the names of those that have ended.
	Tokens []string `json:"tokens"`
	// Unreached are the servers that did not confirm it. Each honours the tokens until it has caught up.
	Unreached []string `json:"unreached,omitempty"`
}

// TokenQuery picks tokens.
type TokenQuery struct {
	// All adds those that have ended and are still remembered.
	All bool
}
