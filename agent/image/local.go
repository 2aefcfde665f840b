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
		var tags []string
		for _, entry := range listed.Manifests {
			tags = append(tags, entry.Annotations[layoutTag])
		}
		return nil, "", notChosen(tag, tags, len(fitting), "oci:PATH:TAG")
	}
	return func() (v1.Image, error) { return imageInLayout(index, fitting[0]) }, fitting[0].Digest.String(), nil
}

// notChosen says that a tag, which may be empty, fits so many of a file's images, and not one.
func notChosen(tag string, tags []string, fitting int, form string) error {
	const shown = 8
	tags = slices.DeleteFunc(slices.Sorted(slices.Values(tags)), func(tag string) bool { return tag == "" })
	if tags = tags[:min(len(tags), shown)]; fitting == 0 && tag != "" {
		return structs.Errorf(structs.CodeNotFound, "it has no tag %q, only %q", tag, tags)
	}
	return structs.Errorf(structs.CodeNotFound, "it has %d images, with the tags %q; name one as %q", fitting, tags, form)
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

	open := func() (io.ReadCloser, error) { return openUncompressed(path) }
	image, err := tarball.Image(open, tag)
	var id v1.Hash
	if err == nil {
		id, err = image.ConfigName()
	}
	if err != nil {
		return nil, "", blameArchive(open, tag, err)
	}
	return func() (v1.Image, error) { return image, nil }, id.String(), nil
}

// blameArchive tells a sound file that lacks the image from one that is not.
func blameArchive(open tarball.Opener, tag *name.Tag, err error) error {
	const form = "docker-archive:PATH:NAME:TAG"
	listed, unread := tarball.LoadManifest(open)
	var tags []string
	for _, entry := range listed {
		tags = append(tags, entry.RepoTags...)
	}
	wanted := func(text string) bool {
		parsed, err := name.NewTag(text)
		return err == nil && parsed.Name() == tag.Name()
	}

	switch {
	case unread == nil && tag == nil && len(listed) != 1:
		return notChosen("", tags, len(listed), form)
	case unread == nil && tag != nil && !slices.ContainsFunc(tags, wanted):
		return notChosen(tag.String(), tags, 0, form)
	}
	return fmt.Errorf("it is not as docker save writes it: %w", err)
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
