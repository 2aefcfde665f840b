package image

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// maxIndexDepth bounds indexes within indexes.
const maxIndexDepth = 4

func runsHere(platform *v1.Platform) bool {
	return platform == nil || cmp.Or(platform.OS, "linux") == "linux" && cmp.Or(platform.Architecture, runtime.GOARCH) == runtime.GOARCH
}

func wrongPlatform(has []string) error {
	const shown = 8
	remedy := "build it for that too"
	if slices.ContainsFunc(has, func(platform string) bool { return strings.HasPrefix(platform, "linux/") }) {
		remedy += ", or add a rule on arch to require"
	}
	return fmt.Errorf("it is built for %s, and this machine is linux/%s; %s",
		strings.Join(has[:min(len(has), shown)], ", "), runtime.GOARCH, remedy)
}

// imageIn returns the image for this machine that an entry of an index is, or holds.
func imageIn(index v1.ImageIndex, entry v1.Descriptor, depth int) (v1.Image, error) {
	if !entry.MediaType.IsIndex() || depth == 0 {
		image, err := index.Image(entry.Digest)
		if err == nil {
			err = verify("manifest", entry.Digest, image.RawManifest)
		}
		return image, err
	}

	inner, err := index.ImageIndex(entry.Digest)
	if err == nil {
		err = verify("index", entry.Digest, inner.RawManifest)
	}
	if err != nil {
		return nil, err
	}
	return choose(inner, depth-1)
}

// verify is for the parts of a layout, which the library reads by their names and does not check.
func verify(part string, digest v1.Hash, read func() ([]byte, error)) error {
	content, err := read()
	if err == nil && fmt.Sprintf("sha256:%x", sha256.Sum256(content)) != digest.String() {
		return fmt.Errorf("its %s is damaged: the content does not match the digest", part)
	}
	return err
}

// choose takes, of the variants for this machine, the one that asks least of the processor.
func choose(index v1.ImageIndex, depth int) (v1.Image, error) {
	listed, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}

	var fitting []v1.Descriptor
	others := []string{}
	for _, entry := range listed.Manifests {
		if runsHere(entry.Platform) {
			fitting = append(fitting, entry)
		} else if entry.Platform.OS != "unknown" { // That marks an attestation.
			others = append(others, entry.Platform.String())
		}
	}
	if len(fitting)+len(others) == 0 {
		others = append(others, "no platform")
	}
	if len(fitting) == 0 {
		return nil, wrongPlatform(others)
	}

	rank := func(entry v1.Descriptor) string {
		if entry.Platform == nil {
			return "~"
		}
		return entry.Platform.Variant
	}
	return imageIn(index, slices.MinFunc(fitting, func(a, b v1.Descriptor) int { return strings.Compare(rank(a), rank(b)) }), depth)
}
