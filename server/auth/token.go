// Package auth checks tokens against root's state: API tokens, and the join tokens
// for which it hands out member identities. It knows nothing of HTTP or of what a
// role may do.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// apiPrefix lets people and secret scanners tell what a token is.
const apiPrefix = "twine_api_"

// NewAPIToken returns a secret, and the record to store for it.
func NewAPIToken(name string, role structs.Role) (string, root.Token) {
	secret := apiPrefix + strings.ToLower(rand.Text())
	return secret, root.Token{Hash: hashOf(secret), Name: name, Use: root.UseAPI, Role: role}
}

// A secret has 128 random bits, so a fast hash is enough.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Tokens authenticates API requests from this server's own copy of root.
type Tokens struct {
	Root *replica.Root
}

// Authenticate returns the holder of an API token.
func (t Tokens) Authenticate(ctx context.Context, secret string) (structs.Identity, error) {
	if _, err := peer.ParseJoinToken(secret); err == nil {
		return structs.Identity{}, structs.Errorf(structs.CodeUnauthenticated,
			"this is a join token, which opens no API route: use the token in admin.json")
	}

	unknown := structs.Errorf(structs.CodeUnauthenticated,
		"this cluster does not know the token: use the admin.json that its founding server wrote")
	if !strings.HasPrefix(secret, apiPrefix) {
		return structs.Identity{}, unknown
	}

	var identity structs.Identity
	err := t.Root.Confirm(ctx, func() error {
		token := t.Root.Store.State().Token(hashOf(secret), root.UseAPI)
		if token == nil {
			return unknown
		}
		identity = structs.Identity{Token: token.Name, Role: token.Role}
		return nil
	})
	return identity, err
}
