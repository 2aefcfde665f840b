package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/twine/twine/structs"
)

const layoutTag = "org.opencontainers.image.ref.name"

// openLocal reads "oci:PATH[:TAG]" or "docker-archive:PATH[:NAME:TAG]". With a pin, it must have that digest.
// The digest of an archive is that of its configuration, which Docker calls the image's id.
func openLocal(image, pin string) (open func() (v1.Image, error), digest string, err error) {
	kind, rest, _ := strings.Cut(image, ":")
	path, tag, _ := strings.Cut(rest, ":")

	info, err := os.Stat(path)
	switch isLayout := kind+":" == structs.ImageLayoutPrefix; {
	case errors.Is(err, fs.ErrNotExist):
		err = structs.Errorf(structs.CodeNotFound, "the machine has no %s", path)
	case err != nil:
	case isLayout && info.IsDir():
		open, digest, err = openLayout(path, tag, pin)
	case !isLayout && info.Mode().IsRegular():
		open, digest, err = openArchive(path, tag)
	default:
		err = structs.Errorf(structs.CodeNotFound, `"oci:" names a directory, and "docker-archive:" a file`)
	}

	if err == nil && pin != "" && digest != pin {
		err = errors.New("this machine's copy is not the one that the version is pinned to; make all copies the same, and run the job again")
	}
	return open, digest, err
}

func openLayout(path, tag, pin string) (func() (v1.Image, error), string, error) {
	index, err := layout.ImageIndexFromPath(path)
	var listed *v1.IndexManifest
	if err == nil {
		listed, err = index.IndexManifest()
	}
	if err != nil {
		return nil, "", fmt.Errorf("it is not an OCI layout: %w", err)
	}

	fitting := slices.DeleteFunc(slices.Clone(listed.Manifests), func(entry v1.Descriptor) bool {
		named := entry.Annotations[layoutTag]
		return tag != "" && named != tag && !strings.HasSuffix(named, ":"+tag)
	})
	if at := slices.IndexFunc(listed.Manifests, func(entry v1.Descriptor) bool { return entry.Digest.String() == pin }); at >= 0 {
		fitting = listed.Manifests[at : at+1]
	}
	if len(fitting) != 1 {
		return nil, "", structs.Errorf(structs.CodeNotFound, `the layout has %d such images; name one as "oci:PATH:TAG"`, len(fitting))
	}
	return func() (v1.Image, error) { return imageInLayout(index, fitting[0]) }, fitting[0].Digest.String(), nil
}

func imageInLayout(index v1.ImageIndex, entry v1.Descriptor) (v1.Image, error) {
	image, err := imageIn(index, entry, maxIndexDepth)
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	return image, verify("configuration", manifest.Config.Digest, image.RawConfigFile)
}

func openArchive(path, tagged string) (func() (v1.Image, error), string, error) {
	var tag *name.Tag
	if tagged != "" {
		parsed, err := name.NewTag(tagged)
		if err != nil {
			return nil, "", err
		}
		tag = &parsed
	}

	image, err := tarball.Image(func() (io.ReadCloser, error) { return openUncompressed(path) }, tag)
	var id v1.Hash
	if err == nil {
		id, err = image.ConfigName()
	}
	if err != nil {
		return nil, "", fmt.Errorf("it is not as docker save writes one image: %w", err)
	}
	return func() (v1.Image, error) { return image, nil }, id.String(), nil
}

// openUncompressed returns a plain archive as the file itself, in which its reader can seek.
func openUncompressed(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	const magicAt, magic = 257, "ustar"
	start := make([]byte, len(magic))
	if _, err := file.ReadAt(start, magicAt); err == nil && string(start) == magic {
		return file, nil
	}

	plain, err := decompress(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{plain, file}, nil
}
