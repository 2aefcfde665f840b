package image

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

type loginKey struct{}

// WithLogin has the look-ups and pulls of a context use a job's login, which may be nil, at the registry that it is for.
func WithLogin(ctx context.Context, login *peer.RegistryLogin) context.Context {
	return context.WithValue(ctx, loginKey{}, login)
}

// logins are the job's and the machine's, for one try at one registry. It notes whether there was one, to word a refusal.
type logins struct {
	job   *peer.RegistryLogin
	found atomic.Bool
}

func loginsFor(ctx context.Context, registry name.Registry) *logins {
	if login, _ := ctx.Value(loginKey{}).(*peer.RegistryLogin); login != nil {
		if own, err := name.ParseReference(login.Image); err == nil && own.Context().RegistryStr() == registry.RegistryStr() {
			return &logins{job: login}
		}
	}
	return &logins{}
}

func loginFile() string {
	return filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker")), "config.json")
}

// Resolve implements authn.Keychain.
func (l *logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if l.job != nil {
		user, password, found := strings.Cut(string(l.job.Value), ":")
		if !found {
			return nil, structs.Errorf(structs.CodeInvalid, "secret %s is not USER:PASSWORD", l.job.Secret)
		}
		return &authn.Basic{Username: user, Password: password}, nil
	}

	login, err := authn.DefaultKeychain.Resolve(target)
	if err != nil {
		return nil, fmt.Errorf("the login for %s cannot be had from %s: %w", target.RegistryStr(), loginFile(), err)
	}
	l.found.Store(login != authn.Anonymous)
	return login, nil
}

func (l *logins) refusedBy(host string) error {
	switch {
	case l.job != nil:
		return structs.Errorf(structs.CodeForbidden, "%s refused the login in secret %s, or has no such image", host, l.job.Secret)
	case l.found.Load():
		return structs.Errorf(structs.CodeForbidden, "%s refused the login from %s, or has no such image", host, loginFile())
	}
	return structs.Errorf(structs.CodeForbidden, "%s needs a login, or has no such image; %s has none for it, and the job no registry_login",
		host, loginFile())
}
