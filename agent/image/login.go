package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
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

// findHome sets HOME, which systemd gives no unit that runs as root. The library and the credential helpers go by it alone.
func findHome() error {
	account, err := user.Current()
	if os.Getenv("HOME") != "" || err != nil {
		return nil //nolint:nilerr // A user with no account has no home.
	}
	return os.Setenv("HOME", account.HomeDir)
}

func loginFile() string {
	return filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker")), "config.json")
}

// Resolve implements authn.Keychain.
func (l *logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	return l.ResolveContext(context.Background(), target)
}

// ResolveContext implements authn.ContextKeychain.
func (l *logins) ResolveContext(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	if l.job != nil {
		account, password, found := strings.Cut(string(l.job.Value), ":")
		if !found {
			return nil, structs.Errorf(structs.CodeInvalid, "secret %s is not USER:PASSWORD", l.job.Secret)
		}
		return &authn.Basic{Username: account, Password: password}, nil
	}

	login, err := machineLogin(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("the login for %s cannot be had from %s: %w", target.RegistryStr(), loginFile(), err)
	}
	l.found.Store(login != authn.Anonymous)
	return login, nil
}

// askingHelper has room for one, as the library's lock has, so that a helper which hangs holds one goroutine.
var askingHelper = make(chan struct{}, 1)

// machineLogin bounds the wait for a credential helper, which the library runs with no context.
func machineLogin(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stallTimeout, errors.New("its credential helper does not answer"))
	defer cancel()

	select {
	case askingHelper <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	var login authn.Authenticator
	done := make(chan error, 1)
	go func() {
		var err error
		login, err = authn.DefaultKeychain.Resolve(target)
		<-askingHelper
		done <- err
	}()

	select {
	case err := <-done:
		return login, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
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
