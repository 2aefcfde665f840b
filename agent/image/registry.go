package image

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"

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

// eachRegistry tries the image's mirrors and then its own registry, whose failure is the one that counts.
func (s *Store) eachRegistry(ctx context.Context, image, digest string, try func(name.Reference, []remote.Option) error) error {
	origin, err := name.ParseReference(image)
	if err != nil {
		return err
	}

	own, ofMirrors := origin.Context().RegistryStr(), ""
	for _, mirror := range s.mirrorsOf(own) {
		err := s.tryAt(ctx, mirror, origin, digest, try)
		if err == nil || ctx.Err() != nil {
			return err
		}
		s.logger.Warn("a mirror has failed", "mirror", mirror, "image", image, "error", err)
		ofMirrors += "; of its mirrors, " + err.Error()
	}

	if err := s.tryAt(ctx, own, origin, digest, try); err != nil {
		return fmt.Errorf("%w%s", err, ofMirrors)
	}
	return nil
}

// tryAt looks for an image at HOST[:PORT], or below HOST[:PORT]/PATH.
func (s *Store) tryAt(
	ctx context.Context, place string, origin name.Reference, digest string, try func(name.Reference, []remote.Option) error,
) error {
	host, prefix, _ := strings.Cut(place, "/")
	var scheme []name.Option
	if s.options.allowsPlain(host) {
		scheme = append(scheme, name.Insecure)
	}
	registry, err := name.NewRegistry(host, scheme...)
	if err != nil {
		return err
	}

	repository := registry.Repo(path.Join(prefix, origin.Context().RepositoryStr()))
	var reference name.Reference = repository.Tag(origin.Identifier())
	if digest != "" {
		reference = repository.Digest(digest)
	}

	keys := loginsFor(ctx, registry)
	return explain(reference, keys, try(reference, []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(keys), remote.WithTransport(guard{store: s}),
		remote.WithUserAgent("twine"), remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
	}))
}

func (s *Store) mirrorsOf(registry string) (mirrors []string) {
	if registry == name.DefaultRegistry {
		mirrors = append(mirrors, s.options.Mirrors["docker.io"]...)
	}
	return append(mirrors, s.options.Mirrors[registry]...)
}

// explain words a registry's failure. What no repetition will mend has the code CodeNotFound or CodeForbidden.
func explain(reference name.Reference, keys *logins, err error) error {
	if err == nil {
		return nil
	}

	host := reference.Context().RegistryStr()
	answer, answered := errors.AsType[*transport.Error](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	dial, failed := errors.AsType[*net.OpError](err)

	switch {
	case answered && answer.StatusCode == http.StatusNotFound && answer.Request != nil && strings.Contains(answer.Request.URL.Path, "/blobs/"):
		return structs.Errorf(structs.CodeNotFound, "%s has lost a part of it; push it again", host)
	case answered && answer.StatusCode == http.StatusNotFound && reference.Identifier() == name.DefaultTag:
		return structs.Errorf(structs.CodeNotFound, `%s has no such image, or none with the tag "latest"`, host)
	case answered && answer.StatusCode == http.StatusNotFound:
		return structs.Errorf(structs.CodeNotFound, "%s has no such image or tag", host)
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return keys.refusedBy(host)
	case answered && answer.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%s limits the rate of pulls, and this machine is past it", host)
	case untrusted:
		return structs.Errorf(structs.CodeForbidden, "the certificate of %s is from an unknown authority; give the agent -registry-ca", host)
	case failed && dial.Op == "dial":
		return fmt.Errorf("%s cannot be reached: %w", host, dial.Err)
	}
	return err
}
