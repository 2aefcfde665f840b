package root

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Claims are what a verified ID token says.
type Claims struct {
	// Trust is that under which it was verified.
	Trust  Trust    `codec:"trust"`
	User   string   `codec:"user"`
	Groups []string `codec:"groups,omitempty"`
	// Proof is the hash of all its claims.
	Proof string `codec:"proof"`
}

// SignIn gives a user a token, by the rules as they are when it is applied. It answers with an Issued.
type SignIn struct {
	Claims Claims       `codec:"claims"`
	Role   structs.Role `codec:"role,omitempty"`
	Minted Minted       `codec:"minted"`
}

// Kind implements fsm.Command.
func (*SignIn) Kind() string { return "oidc.sign_in" }

// Apply implements fsm.Command.
func (c *SignIn) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.OnceFor(step, fsm.Marshal([]any{c.Claims.Proof, c.Role}), func() (any, error) {
		role, scope, err := c.Grant(s)
		if err != nil {
			return nil, err
		}
		s.collectTokens(step)
		if err := c.checkRoom(s); err != nil {
			return nil, err
		}

		// No name that an admin chooses has a "#".
		return s.issue(step, c.Minted, fmt.Sprintf("%s#%.12s", c.Claims.User, c.Claims.Proof), role, &Terms{
			Scope: scope, CreatedAt: step.Now, EndsAt: step.Now.Add(s.OIDC.TTL.Std()),
			User: c.Claims.User, Groups: c.Claims.Groups, Proof: c.Claims.Proof,
		}), nil
	})
}

// Grant returns what the sign-in would get, or why it gets nothing.
func (c *SignIn) Grant(s *State) (structs.Role, structs.Scope, error) {
	if s.OIDC == nil || TrustOf(s.OIDC) != c.Claims.Trust {
		return "", nil, structs.Errorf(structs.CodeConflict, "the cluster's sign-in has just been changed: sign in again")
	}

	role, scope := s.OIDC.Grant(c.Claims.Groups, c.Role)
	existing := slices.DeleteFunc(slices.Clone(scope), func(name string) bool { return s.Entitlement(name) == nil })
	switch {
	case role == "" && c.Role != "":
		return "", nil, structs.Errorf(structs.CodeForbidden, "%s is in no group that has the role %s", c.Claims.User, c.Role)
	case role == "":
		return "", nil, structs.Errorf(structs.CodeForbidden, "the claim %q puts %s in no group that has a role in this cluster",
			s.OIDC.GroupsClaim, c.Claims.User)
	case scope != nil && len(existing) == 0:
		return "", nil, structs.Errorf(structs.CodeForbidden, "none of the entitlements exists in which %s has the role %s", c.Claims.User, role)
	}
	return role, existing, nil
}

func (c *SignIn) checkRoom(s *State) error {
	all, own := s.apiTokensWhere(func(token *Token) bool { return token.terms().User != "" }), 0
	for _, token := range all {
		if token.Terms.Proof == c.Claims.Proof {
			return structs.Errorf(structs.CodeUnauthenticated, "this ID token has been used already: sign in again")
		}
		if token.Terms.User == c.Claims.User {
			own++
		}
	}

	const advice = "which is the limit; each counts until an hour after it has ended"
	switch {
	case own >= structs.MaxSignInsOfUser:
		return structs.Errorf(structs.CodeTooLarge, "%s has %d sign-ins, %s", c.Claims.User, own, advice)
	case len(all) >= structs.MaxTokens:
		return structs.Errorf(structs.CodeTooLarge, "the cluster has %d sign-ins, %s", len(all), advice)
	}
	return nil
}
