package structs

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The bounds on sign-in.
const (
	maxOIDCRules = 256
	// MaxUserBytes bounds a user's name, and a group's.
	MaxUserBytes = 256
	// MaxSignInsOfUser counts the sign-ins that last, and those that have ended within the hour.
	MaxSignInsOfUser = 100
	defaultSignInTTL = Duration(8 * time.Hour)
	MaxSignInTTL     = Duration(30 * 24 * time.Hour)

	maxOIDCText   = 2048
	maxOIDCScopes = 32
	maxOIDCCA     = 64 << 10
)

// OIDCProvider is what a client needs to sign in. None of it is secret.
type OIDCProvider struct {
	// Issuer is the provider's URL, as its ID tokens have it.
	Issuer string `json:"issuer"`
	// ClientID is that of a public client, which has no secret.
	ClientID string `json:"client_id"`
	// Scopes are asked for beside "openid".
	Scopes []string `json:"scopes,omitempty"`
	// CA holds the provider's authorities in PEM, in place of the system's.
	CA string `json:"ca,omitempty"`
	// CallbackPort is where the command line listens for the browser. Zero is any free port.
	CallbackPort int `json:"callback_port,omitempty"`
}

// OIDC says who may sign in, and as what.
type OIDC struct {
	OIDCProvider

	// UserClaim and GroupsClaim name the claims of an ID token that have the user's name and groups.
	UserClaim   string `json:"user_claim,omitempty"`
	GroupsClaim string `json:"groups_claim,omitempty"`
	// TTL is how long a sign-in lasts.
	TTL   Duration   `json:"ttl,omitempty"`
	Rules []OIDCRule `json:"rules"`
}

// OIDCRule gives a role to the members of a group.
type OIDCRule struct {
	// Group is as the provider names it.
	Group string `json:"group"`
	Role  Role   `json:"role"`
	Scope Scope  `json:"scope,omitzero"`
}

// WithDefaults fills in what was left out.
func (o OIDC) WithDefaults() OIDC {
	o.UserClaim, o.GroupsClaim, o.TTL = cmp.Or(o.UserClaim, "email"), cmp.Or(o.GroupsClaim, "groups"), cmp.Or(o.TTL, defaultSignInTTL)
	if len(o.Scopes) == 0 {
		o.Scopes = []string{"email", "profile", "groups"}
	}
	return o
}

// Validate checks a configuration that has its defaults.
func (o OIDC) Validate() error {
	var p problems
	if !IsProviderURL(o.Issuer) || len(o.Issuer) > maxOIDCText || strings.ContainsAny(o.Issuer, "?#") {
		p.invalid("issuer", "must be an https URL with no password or query; http is only for a loopback address")
	}
	checkWord(&p, "client_id", o.ClientID, maxOIDCText)
	checkWord(&p, "user_claim", o.UserClaim, MaxUserBytes)
	checkWord(&p, "groups_claim", o.GroupsClaim, MaxUserBytes)
	if p.fits("scopes", len(o.Scopes), maxOIDCScopes, "entries") {
		for _, scope := range o.Scopes {
			checkWord(&p, "scopes", scope, MaxUserBytes)
		}
	}
	if o.CA != "" && p.fits("ca", len(o.CA), maxOIDCCA, "bytes") {
		if strings.Contains(o.CA, "PRIVATE KEY") || !x509.NewCertPool().AppendCertsFromPEM([]byte(o.CA)) {
			p.invalid("ca", "must hold certificates in PEM, and no key")
		}
	}
	checkRange(&p, "callback_port", o.CallbackPort, 0, math.MaxUint16)
	checkRange(&p, "ttl", o.TTL, MinTokenTTL, MaxSignInTTL)

	if len(o.Rules) == 0 {
		p.invalid("rules", "is empty, so nobody could sign in: give a group a role")
	} else if p.fits("rules", len(o.Rules), maxOIDCRules, "entries") {
		for i, rule := range o.Rules {
			prefix := fmt.Sprintf("rules[%d].", i)
			checkWord(&p, prefix+"group", rule.Group, MaxUserBytes)
			validateGrant(&p, prefix, rule.Role, rule.Scope)
		}
	}
	return p.first()
}

func checkWord(p *problems, field, text string, limit int) {
	if p.fits(field, len(text), limit, "bytes") && (text == "" || strings.ContainsFunc(text, unicode.IsControl)) {
		p.invalid(field, "must not be empty, or hold a control character")
	}
}

// IsProviderURL reports whether nobody on the way could answer for the URL.
func IsProviderURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.User != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || parsed.Scheme == "http" && address.IsLoopback()
}

// Grant returns what the members of the groups get: the wanted role or, if that is empty, their highest. It
// reaches wherever a rule gives them at least that role. The role is empty if no rule does.
func (o OIDC) Grant(groups []string, wanted Role) (role Role, scope Scope) {
	rules := slices.DeleteFunc(slices.Clone(o.Rules), func(rule OIDCRule) bool {
		return !slices.Contains(groups, rule.Group) || wanted != "" && !rule.Role.Includes(wanted)
	})
	for _, rule := range rules {
		if !role.Includes(rule.Role) {
			role = cmp.Or(wanted, rule.Role)
		}
	}

	for _, rule := range rules {
		if rule.Role.Includes(role) && rule.Scope == nil {
			return role, nil
		} else if rule.Role.Includes(role) {
			scope = append(scope, rule.Scope...)
		}
	}
	return role, scope.Sorted()
}

// OIDCChange is the answer to a change of the configuration.
type OIDCChange struct {
	// Ended counts the sign-ins that it would not have allowed, which are revoked.
	Ended    int      `json:"ended"`
	Warnings []string `json:"warnings,omitempty"`
}

// SignInRequest trades a provider's ID token for an API token.
type SignInRequest struct {
	// IDToken is the one that the provider has issued for this cluster's client.
	IDToken string `json:"id_token"`
	// Role asks for less than the user's highest.
	Role Role `json:"role,omitempty"`
}

// Validate checks the request on its own.
func (r SignInRequest) Validate() error {
	var p problems
	if r.IDToken == "" {
		p.invalid("id_token", "is missing")
	}
	if r.Role != "" {
		validateGrant(&p, "", r.Role, nil)
	}
	return p.first()
}
