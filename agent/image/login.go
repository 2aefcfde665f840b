package image

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/twine/twine/structs"
)

// logins are the machine's, for one try at one registry. It notes whether there was one, to word a refusal.
type logins struct{ found atomic.Bool }

func loginFile() string {
	return filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker")), "config.json")
}

// Resolve implements authn.Keychain.
func (l *logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	login, err := authn.DefaultKeychain.Resolve(target)
	if err != nil {
		return nil, fmt.Errorf("the login for %s cannot be had from %s: %w", target.RegistryStr(), loginFile(), err)
	}
	l.found.Store(login != authn.Anonymous)
	return login, nil
}

func (l *logins) refusedBy(host string) error {
	if l.found.Load() {
		return structs.Errorf(structs.CodeForbidden, "%s refused the login from %s, or has no such image", host, loginFile())
	}
	return structs.Errorf(structs.CodeForbidden, "%s needs a login, or has no such image; %s has none for it", host, loginFile())
}
