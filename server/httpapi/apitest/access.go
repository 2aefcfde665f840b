package apitest

import (
	"context"
	"slices"
	"sync"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// The backend stores no tokens but those that a test gives it. It takes writes to them, so that a test can see what reaches it.

// ListTokens implements httpapi.Tokens.
func (*Backend) ListTokens(bool, paging.Page) ([]structs.Token, string) { return nil, "" }

// WatchTokens implements httpapi.Tokens.
func (b *Backend) WatchTokens(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// CreateToken implements httpapi.Tokens.
func (b *Backend) CreateToken(
	_ context.Context, key string, _ structs.Identity, _ string, r structs.CreateTokenRequest,
) (structs.NewToken, error) {
	return structs.NewToken{Token: structs.Token{Name: r.Name, Role: r.Role, Scope: r.Scope}, Secret: "new"}, b.accept(key)
}

// RevokeTokens implements httpapi.Tokens.
func (b *Backend) RevokeTokens(
	_ context.Context, key string, _ structs.Identity, r structs.RevokeTokensRequest,
) (structs.RevokeTokensResponse, error) {
	return structs.RevokeTokensResponse{Tokens: []string{r.Name}}, b.accept(key)
}

// OIDC implements httpapi.Tokens.
func (*Backend) OIDC() (structs.OIDC, error) { return structs.OIDC{Rules: []structs.OIDCRule{}}, nil }

// ConfigureOIDC implements httpapi.Tokens.
func (b *Backend) ConfigureOIDC(_ context.Context, key string, _ structs.Identity, _ *structs.OIDC) (structs.OIDCChange, error) {
	return structs.OIDCChange{}, b.accept(key)
}

// SignIn implements httpapi.Tokens.
func (b *Backend) SignIn(_ context.Context, key string, _ structs.SignInRequest) (structs.NewToken, error) {
	return structs.NewToken{Token: structs.Token{Name: "someone#1", User: "someone", Role: structs.RoleViewer}, Secret: "new"}, b.accept(key)
}

// Trail implements httpapi.Audit, in memory and with no filters.
type Trail struct {
	mutex   sync.Mutex
	entries []structs.AuditEntry
}

// Begin implements httpapi.Audit. Nothing outlives this process.
func (*Trail) Begin(structs.AuditEntry) func() { return func() {} }

// Record implements httpapi.Audit.
func (t *Trail) Record(entry structs.AuditEntry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.entries = append(t.entries, entry)
}

// Entries returns all that were recorded, oldest first.
func (t *Trail) Entries() []structs.AuditEntry {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.entries)
}

// ReadAudit implements httpapi.Audit.
func (t *Trail) ReadAudit(context.Context, structs.AuditQuery, paging.Page) (structs.AuditPage, string, error) {
	entries := t.Entries()
	slices.Reverse(entries)
	return structs.AuditPage{Entries: entries}, "", nil
}
