package root

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicAPIToken changes when an API token does. The change's name is the token's.
const TopicAPIToken fsm.Topic = "api_token"

// keepEnded is how long a token that has ended is remembered, at least. A sign-in's proof must not be forgotten while it is fresh.
const keepEnded = time.Hour

var accessCommands = []Command{&CreateToken{}, &RevokeTokens{}, &ConfigureOIDC{}, &SignIn{}}

// Terms are those of an API token. The founder's has none, and neither ends nor has a scope.
type Terms struct {
	Scope     structs.Scope       `codec:"scope,omitempty"`
	Limits    structs.TokenLimits `codec:"limits"`
	CreatedBy string              `codec:"created_by,omitempty"`
	CreatedAt time.Time           `codec:"created_at"`
	// EndsAt is zero for never. With Revoked it is when that happened, and no clock has a say.
	EndsAt  time.Time `codec:"ends_at"`
	Revoked bool      `codec:"revoked,omitempty"`

	// User is set for a sign-in. Groups are those of the user's that a rule named, and Proof the hash of the ID token's claims.
	User   string   `codec:"user,omitempty"`
	Groups []string `codec:"groups,omitempty"`
	Proof  string   `codec:"proof,omitempty"`
}

func (t *Token) terms() Terms { return *cmp.Or(t.Terms, &Terms{}) }

// Describe returns an API token as it stands at a time.
func (t *Token) Describe(now time.Time) structs.Token {
	terms, state := t.terms(), structs.TokenActive
	if terms.Revoked {
		state = structs.TokenRevoked
	} else if !terms.EndsAt.IsZero() && !now.Before(terms.EndsAt) {
		state = structs.TokenExpired
	}

	return structs.Token{
		Name: t.Name, State: state, Role: t.Role, Scope: terms.Scope, User: terms.User,
		CreatedBy: terms.CreatedBy, CreatedAt: terms.CreatedAt, ExpiresAt: terms.EndsAt, Limits: terms.Limits.WithDefaults(t.Role),
	}
}

func (t *Token) active(now time.Time) bool { return t.Describe(now).State == structs.TokenActive }

// APITokens yields the API tokens, with those that have ended and are still remembered.
func (s *State) APITokens() iter.Seq[*Token] {
	return func(yield func(*Token) bool) {
		for token := range s.tokens.Values() {
			if token.Use == UseAPI && !yield(token) {
				return
			}
		}
	}
}

func (s *State) apiTokensWhere(wanted func(*Token) bool) (found []*Token) {
	for token := range s.APITokens() {
		if wanted(token) {
			found = append(found, token)
		}
	}
	return found
}

// Caller is the hash of the token that asks for a change of access, if any does. A request that was on its way when
// that was revoked, or that a lagging server let in, must not give it a successor.
type Caller string

func (c Caller) check(step *fsm.Step, s *State) error {
	if token := s.Token(string(c), UseAPI); c != "" && (token == nil || !token.active(step.Now)) {
		return structs.Errorf(structs.CodeUnauthenticated, "this token has ended")
	}
	return nil
}

// Minted is a new token's secret as the log has it: its hash, and the secret itself under a mask that only the
// caller's own credential lifts. That lets a repeated request, on any server, get the first answer.
type Minted struct {
	Hash   string `codec:"hash"`
	Masked []byte `codec:"masked,omitempty"`
}

// Issued is the answer of a command that makes a token.
type Issued struct {
	Token  structs.Token `codec:"token"`
	Minted Minted        `codec:"minted"`
}

// CreateToken stores a new API token. It answers with an Issued.
type CreateToken struct {
	Request structs.CreateTokenRequest `codec:"request"`
	Minted  Minted                     `codec:"minted"`
	By      string                     `codec:"by"`
	Caller  Caller                     `codec:"caller,omitempty"`
	// Replace revokes a token that has the name. It is a way back into the cluster, so no bound stops it.
	Replace bool `codec:"replace,omitempty"`
}

// Kind implements fsm.Command.
func (*CreateToken) Kind() string { return "token.create" }

// Apply implements fsm.Command.
func (c *CreateToken) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.OnceFor(step, fsm.Marshal([]any{c.Request, c.By}), func() (any, error) {
		if err := c.Caller.check(step, s); err != nil {
			return nil, err
		}

		request := &c.Request
		for _, name := range request.Scope {
			if s.Entitlement(name) == nil {
				return nil, structs.Errorf(structs.CodeNotFound, "entitlement %q does not exist: see `twine entitlement list`", name)
			}
		}
		if err := c.makeRoom(step, s); err != nil {
			return nil, err
		}

		terms := &Terms{Scope: request.Scope.Sorted(), Limits: request.Limits, CreatedBy: c.By, CreatedAt: step.Now}
		if !request.NoExpiry {
			terms.EndsAt = step.Now.Add(cmp.Or(request.TTL, new(structs.DefaultTokenTTL)).Std())
		}
		issued := s.issue(step, c.Minted, request.Name, request.Role, terms)
		s.Events.Add(step, structs.Event{
			Type: "token.created", Message: fmt.Sprintf("%s created token %s, with the role %s", c.By, request.Name, request.Role),
		})
		return issued, nil
	})
}

// makeRoom frees the token's name, and a place for it.
func (c *CreateToken) makeRoom(step *fsm.Step, s *State) error {
	s.collectTokens(step)
	made := s.apiTokensWhere(func(token *Token) bool { return token.terms().User == "" })

	left := len(made)
	for _, token := range made {
		named, active := token.Name == c.Request.Name, token.active(step.Now)
		switch {
		case named && active && !c.Replace:
			return structs.Errorf(structs.CodeConflict, "there is a token named %s: choose another name, or revoke that one first", token.Name)
		case named && active:
			s.revoke(step, token, "a new one takes its place")
		case !named && (active || len(made) < structs.MaxTokens):
			continue
		}
		s.tokens.Delete(token.Hash)
		left--
	}

	if left >= structs.MaxTokens && !c.Replace {
		return structs.Errorf(structs.CodeTooLarge, "the cluster has %d tokens, which is the limit: revoke some", left)
	}
	return nil
}

func (s *State) issue(step *fsm.Step, minted Minted, name string, role structs.Role, terms *Terms) Issued {
	token := &Token{Hash: minted.Hash, Name: name, Use: UseAPI, Role: role, Terms: terms}
	s.putAPIToken(step, token)
	return Issued{Token: token.Describe(step.Now), Minted: minted}
}

func (s *State) putAPIToken(step *fsm.Step, token *Token) {
	s.tokens.Set(token.Hash, token)
	step.Changed(fsm.Change{Topic: TopicAPIToken, Name: token.Name})
}

// collectTokens comes before each new token, so those that have ended cannot pile up.
func (s *State) collectTokens(step *fsm.Step) {
	over := func(token *Token) bool {
		return !token.active(step.Now) && step.Now.Sub(token.terms().EndsAt) > keepEnded
	}
	for _, token := range s.apiTokensWhere(over) {
		s.tokens.Delete(token.Hash)
	}
}

func (s *State) changeTerms(step *fsm.Step, token *Token, change func(*Terms)) {
	changed := *token
	changed.Terms = new(token.terms())
	change(changed.Terms)
	s.putAPIToken(step, &changed)
}
