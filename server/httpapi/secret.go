package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Secrets lists and changes secrets. Nothing reads a value back.
type Secrets interface {
	// ListSecrets lists every entitlement when given none.
	ListSecrets(entitlement string, page paging.Page) (secrets []structs.Secret, next string, err error)
	WatchSecrets(ctx context.Context) <-chan struct{}
	PutSecret(ctx context.Context, key string, by structs.Identity, entitlement, name string, value []byte) (structs.SecretChange, error)
	DeleteSecret(ctx context.Context, key, entitlement, name string) error
}

const secretPath = "/v1/secrets/{entitlement}/{name}"

func (h *handler) secretRoutes() []route {
	return []route{
		read(paged(route{
			name: "listSecrets", path: "/v1/secrets", access: accessViewer, scoped: true,
			summary: "List the secrets, without their values",
			query:   []parameter{{name: "entitlement", description: "Only the secrets of this entitlement"}},
		}), func(ctx context.Context, _ *call) <-chan struct{} { return h.Secrets.WatchSecrets(ctx) }, h.listSecrets),
		write(route{
			name: "putSecret", method: http.MethodPut, path: secretPath, access: accessDeployer, confidential: true,
			summary: "Give a secret a value, and roll that out to the jobs that name it",
		}, h.putSecret),
		write(route{
			name: "deleteSecret", method: http.MethodDelete, path: secretPath, access: accessDeployer,
			summary: "Remove a secret that no job needs",
		}, h.deleteSecret),
	}
}

func (h *handler) listSecrets(c *call) (secrets []structs.Secret, err error) {
	secrets, c.next, err = h.Secrets.ListSecrets(c.query.Get("entitlement"), c.page)
	return secrets, err
}

func (c *call) secretName() (entitlement, name string, err error) {
	entitlement, name = c.pathValue("entitlement"), c.pathValue("name")
	return entitlement, name, cmp.Or(structs.ValidateName("entitlement", entitlement), structs.ValidateName("secret", name))
}

func (h *handler) putSecret(ctx context.Context, c *call, key string, request structs.PutSecretRequest) (structs.SecretChange, error) {
	entitlement, name, badName := c.secretName()
	value, badValue := request.Bytes()
	if err := cmp.Or(badName, badValue); err != nil {
		return structs.SecretChange{}, err
	}

	return h.Secrets.PutSecret(ctx, key, c.identity, entitlement, name, value)
}

func (h *handler) deleteSecret(ctx context.Context, c *call, key string, _ empty) (empty, error) {
	entitlement, name, err := c.secretName()
	if err != nil {
		return empty{}, err
	}
	return empty{}, h.Secrets.DeleteSecret(ctx, key, entitlement, name)
}
