package image

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/twine/twine/structs"
)

// Resolve returns the digest that an image's name stands for now. That of an index covers all its platforms.
func (s *Store) Resolve(ctx context.Context, image string) (digest string, err error) {
	if structs.IsLocalImage(image) {
		_, digest, err = openLocal(image, "")
		return digest, failureOf(image, err)
	}

	err = s.eachRegistry(ctx, image, "", func(reference name.Reference, options []remote.Option) error {
		// Docker Hub does not count a HEAD as a pull, but only a GET is told why it failed.
		if head, err := remote.Head(reference, options...); err == nil {
			digest = head.Digest.String()
			return nil
		}
		got, err := remote.Get(reference, options...)
		if err == nil {
			digest = got.Digest.String()
		}
		return err
	})
	if err == nil && !structs.IsDigest(digest) {
		err = errors.New("the registry names it by a hash other than sha256")
	}
	return digest, failureOf(image, err)
}

func failureOf(image string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("image %s: %w", image, err)
}

// eachRegistry tries the image's mirrors and then its own registry, whose failure is the one returned.
func (s *Store) eachRegistry(ctx context.Context, image, digest string, try func(name.Reference, []remote.Option) error) error {
	origin, err := name.ParseReference(image)
	if err != nil {
		return err
	}
	options := []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(guard{store: s}),
		remote.WithUserAgent("twine"), remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
	}

	own := origin.Context().RegistryStr()
	for _, host := range append(s.mirrorsOf(own), own) {
		var scheme []name.Option
		if s.options.allowsPlain(host) {
			scheme = append(scheme, name.Insecure)
		}
		registry, invalid := name.NewRegistry(host, scheme...)
		if invalid != nil {
			return invalid
		}

		repository := registry.Repo(origin.Context().RepositoryStr())
		var reference name.Reference = repository.Tag(origin.Identifier())
		if digest != "" {
			reference = repository.Digest(digest)
		}
		if err = explain(host, try(reference, options)); err == nil || ctx.Err() != nil {
			break
		} else if host != own {
			s.logger.Warn("a mirror has failed", "mirror", host, "image", image, "error", err)
		}
	}
	return err
}

func (s *Store) mirrorsOf(registry string) (mirrors []string) {
	if registry == name.DefaultRegistry {
		mirrors = append(mirrors, s.options.Mirrors["docker.io"]...)
	}
	return append(mirrors, s.options.Mirrors[registry]...)
}

// explain words a registry's failure. What no repetition will mend has the code CodeNotFound or CodeForbidden.
func explain(host string, err error) error {
	if err == nil {
		return nil
	}

	answer, answered := errors.AsType[*transport.Error](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	dial, failed := errors.AsType[*net.OpError](err)

	switch {
	case answered && answer.StatusCode == http.StatusNotFound && answer.Request != nil && strings.Contains(answer.Request.URL.Path, "/blobs/"):
		return structs.Errorf(structs.CodeNotFound, "%s has lost a part of it; push it again", host)
	case answered && answer.StatusCode == http.StatusNotFound:
		return structs.Errorf(structs.CodeNotFound, "%s has no such image or tag", host)
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return structs.Errorf(structs.CodeForbidden,
			"%s refused the login, or has no such image; the agent's logins are those in its user's .docker/config.json", host)
	case answered && answer.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%s limits the rate of pulls, and this machine is past it", host)
	case untrusted:
		return structs.Errorf(structs.CodeForbidden, "the certificate of %s is from an unknown authority; give the agent -registry-ca", host)
	case failed && dial.Op == "dial":
		return fmt.Errorf("%s cannot be reached: %w", host, dial.Err)
	}
	return err
}
