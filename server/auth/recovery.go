package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strings"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// RecoverAdmin makes an admin token that does not expire, in the place of any with the name. It is for a caller who
// has shown a server's key, and so controls the cluster already.
func (i *Issuer) RecoverAdmin(ctx context.Context, name, by string) (structs.NewToken, error) {
	request := structs.CreateTokenRequest{Name: name, Role: structs.RoleAdmin, NoExpiry: true}
	if err := request.Validate(); err != nil {
		return structs.NewToken{}, err
	}

	credential := rand.Text()
	token, err := i.issue(ctx, rand.Text(), credential, &root.CreateToken{Request: request, Minted: mint(credential), By: by, Replace: true})
	if err != nil {
		return token, err
	}
	for _, server := range i.tellServers(ctx) {
		token.Warnings = append(token.Warnings, "server "+server+" did not answer, and honours the old token until it has caught up")
	}
	if others := i.lastingAdminsBut(name); len(others) > 0 {
		token.Warnings = append(token.Warnings, fmt.Sprintf(
			"these admin tokens go on working, so revoke any that was lost: %.500s", strings.Join(others, ", ")))
	}
	return token, nil
}

// lastingAdminsBut matters after a restore, when the token in admin.json has another name than "admin".
func (i *Issuer) lastingAdminsBut(name string) (names []string) {
	tokens, _ := i.ListTokens(false, paging.Page{Limit: math.MaxInt})
	for _, token := range tokens {
		if token.Role == structs.RoleAdmin && token.ExpiresAt.IsZero() && token.Name != name {
			names = append(names, token.Name)
		}
	}
	return names
}
