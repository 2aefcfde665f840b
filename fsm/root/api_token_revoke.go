package root

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

func (s *State) revoke(step *fsm.Step, token *Token, why string) {
	s.changeTerms(step, token, func(terms *Terms) { terms.Revoked, terms.EndsAt = true, step.Now })
	s.Events.Add(step, structs.Event{Type: "token.revoked", Message: fmt.Sprintf("token %s is revoked: %s", token.Name, why)})
}

// narrowScopes takes a deleted entitlement from every token, so that none reaches a later one of the same name.
// A scope is never left empty, which would be stored as the whole cluster.
func (s *State) narrowScopes(step *fsm.Step, entitlement string) {
	s.narrowRules(step, entitlement)
	for _, token := range s.apiTokensWhere(func(token *Token) bool { return slices.Contains(token.terms().Scope, entitlement) }) {
		left := slices.DeleteFunc(slices.Clone(token.Terms.Scope), func(name string) bool { return name == entitlement })
		if len(left) > 0 {
			s.changeTerms(step, token, func(terms *Terms) { terms.Scope = left })
		} else if !token.Terms.Revoked {
			s.revoke(step, token, "its entitlement "+entitlement+" was deleted")
		}
	}
}

// RevokeTokens ends a token, or a user's sign-ins. It answers with their names.
type RevokeTokens struct {
	Request structs.RevokeTokensRequest `codec:"request"`
	By      string                      `codec:"by"`
	Caller  Caller                      `codec:"caller,omitempty"`
}

// Kind implements fsm.Command.
func (*RevokeTokens) Kind() string { return "token.revoke" }

// Apply implements fsm.Command.
func (c *RevokeTokens) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		if err := c.Caller.check(step, s); err != nil {
			return nil, err
		}

		request := &c.Request
		chosen := s.apiTokensWhere(func(token *Token) bool {
			named := token.Name == request.Name || request.User != "" && token.terms().User == request.User
			return named && token.active(step.Now)
		})
		if len(chosen) == 0 {
			return nil, structs.Errorf(structs.CodeNotFound, "no active token has the name or user %q: see `twine token list`",
				cmp.Or(request.Name, request.User))
		}

		var names []string
		for _, token := range chosen {
			s.revoke(step, token, c.By+" asked for that")
			names = append(names, token.Name)
		}
		if slices.ContainsFunc(chosen, isLastingAdmin) && len(s.apiTokensWhere(isLastingAdmin)) == 0 && !request.Force {
			return nil, &structs.Error{Code: structs.CodeConflict, Field: "force", Message: fmt.Sprintf(
				"%s is the last admin token that does not expire, so the cluster could be left with no admin: "+
					"create another first, or confirm with -force", strings.Join(names, ", "))}
		}
		slices.Sort(names)
		return names, nil
	})
}

func isLastingAdmin(token *Token) bool {
	return token.Role == structs.RoleAdmin && token.terms().EndsAt.IsZero()
}
