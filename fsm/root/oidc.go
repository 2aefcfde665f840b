package root

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicOIDC changes when the configuration of sign-in does.
const TopicOIDC fsm.Topic = "oidc"

// ErrNoOIDC says that there is no such configuration.
var ErrNoOIDC = structs.Errorf(structs.CodeNotFound, "this cluster has no sign-in: an admin sets it up with `twine oidc set`")

var oidcTable = fsm.ValueTable("oidc", func(s *State) **structs.OIDC { return &s.OIDC })

// ConfigureOIDC replaces the configuration or, with none, ends sign-in. It answers with a structs.OIDCChange.
type ConfigureOIDC struct {
	OIDC   *structs.OIDC `codec:"oidc,omitempty"`
	By     string        `codec:"by"`
	Caller Caller        `codec:"caller,omitempty"`
}

// Kind implements fsm.Command.
func (*ConfigureOIDC) Kind() string { return "oidc.configure" }

// Apply implements fsm.Command.
func (c *ConfigureOIDC) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		if err := c.Caller.check(step, s); err != nil {
			return nil, err
		}

		event := structs.Event{Type: "oidc.deleted", Message: c.By + " turned sign-in off"}
		if c.OIDC != nil {
			event = structs.Event{Type: "oidc.updated", Message: fmt.Sprintf("%s set up sign-in through %s", c.By, c.OIDC.Issuer)}
		} else if s.OIDC == nil {
			return nil, ErrNoOIDC
		}

		// They get no event each, which would push all else out of the history.
		ended := s.apiTokensWhere(func(token *Token) bool {
			return token.terms().User != "" && token.active(step.Now) && !c.keeps(s, token)
		})
		for _, token := range ended {
			s.changeTerms(step, token, func(terms *Terms) { terms.Revoked, terms.EndsAt = true, step.Now })
		}

		s.OIDC = c.OIDC
		s.Events.Add(step, event)
		step.Changed(fsm.Change{Topic: TopicOIDC})
		return structs.OIDCChange{Ended: len(ended), Warnings: c.warnings(s)}, nil
	})
}

// keeps reports whether the new configuration would have given a sign-in all that it has.
func (c *ConfigureOIDC) keeps(s *State, token *Token) bool {
	if c.OIDC == nil || s.OIDC == nil || TrustOf(c.OIDC) != TrustOf(s.OIDC) {
		return false
	}
	if token.Terms.EndsAt.Sub(token.Terms.CreatedAt) > c.OIDC.TTL.Std() {
		return false
	}

	role, scope := c.OIDC.Grant(token.Terms.Groups, token.Role)
	beyond := func(name string) bool { return !scope.Covers(name) }
	return role != "" && (scope == nil || token.Terms.Scope != nil && !slices.ContainsFunc(token.Terms.Scope, beyond))
}

// narrowRules takes a deleted entitlement from the rules, and drops any that reached only that.
func (s *State) narrowRules(step *fsm.Step, entitlement string) {
	if s.OIDC == nil {
		return
	}

	config := *s.OIDC
	config.Rules = []structs.OIDCRule{}
	for _, rule := range s.OIDC.Rules {
		whole := rule.Scope == nil
		rule.Scope = slices.DeleteFunc(slices.Clone(rule.Scope), func(name string) bool { return name == entitlement })
		if whole || len(rule.Scope) > 0 {
			config.Rules = append(config.Rules, rule)
		}
	}
	s.OIDC = &config
	step.Changed(fsm.Change{Topic: TopicOIDC})
}

func (c *ConfigureOIDC) warnings(s *State) (warnings []string) {
	const most = 10
	for i := 0; c.OIDC != nil && i < len(c.OIDC.Rules); i++ {
		for _, name := range c.OIDC.Rules[i].Scope {
			if s.Entitlement(name) == nil && len(warnings) < most {
				warnings = append(warnings, fmt.Sprintf("there is no entitlement %s yet, which group %s is to reach", name, c.OIDC.Rules[i].Group))
			}
		}
	}
	return warnings
}

// Trust is the part of a configuration that says whose word counts, and how it is read.
type Trust struct {
	Issuer      string `codec:"issuer"`
	ClientID    string `codec:"client_id"`
	UserClaim   string `codec:"user_claim"`
	GroupsClaim string `codec:"groups_claim"`
	// CA is the hash of the authorities that vouch for the provider's keys, or empty for the system's.
	CA string `codec:"ca,omitempty"`
}

// TrustOf returns that part.
func TrustOf(config *structs.OIDC) Trust {
	trust := Trust{Issuer: config.Issuer, ClientID: config.ClientID, UserClaim: config.UserClaim, GroupsClaim: config.GroupsClaim}
	if config.CA != "" {
		trust.CA = fmt.Sprintf("%x", sha256.Sum256([]byte(config.CA)))
	}
	return trust
}
