package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/url"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/structs"
)

const (
	// MaxLayers leaves room in the options of one overlay mount.
	MaxLayers = 128
	// maxConfigBytes bounds an image's configuration with its history, and maxRunConfigBytes the part that each run stores.
	maxConfigBytes    = 8 << 20
	maxRunConfigBytes = 256 << 10
)

// Pull makes sure that Find has the image. Only the layers that are missing are fetched.
func (s *Store) Pull(ctx context.Context, image structs.PinnedImage, progress *Progress) error {
	if !structs.IsDigest(image.Digest) {
		return failureOf(image.Name, errors.New("it has not been pinned to a digest"))
	}
	if _, found := s.Find(image.Digest); found {
		return nil
	}

	pull := &pull{store: s, digest: image.Digest, progress: progress, local: structs.IsLocalImage(image.Name)}
	return failureOf(image.Name, s.withRoom(func() error {
		if pull.local {
			open, _, err := openLocal(image.Name, image.Digest)
			if err != nil {
				return err
			}
			return pull.from(ctx, open)
		}

		return s.eachRegistry(ctx, image.Name, image.Digest, func(reference name.Reference, options []remote.Option) error {
			return pull.from(ctx, func() (v1.Image, error) { return openRemote(reference, options) })
		})
	}))
}

func openRemote(reference name.Reference, options []remote.Option) (v1.Image, error) {
	got, err := remote.Get(reference, options...)
	if err != nil {
		return nil, err
	}

	// A client is to ignore the parameters of a Content-Type, and the library does not.
	if kind, _, err := mime.ParseMediaType(string(got.MediaType)); err == nil {
		got.MediaType = types.MediaType(kind)
	}
	if !got.MediaType.IsIndex() {
		return got.Image()
	}

	index, err := got.ImageIndex()
	if err != nil {
		return nil, err
	}
	return choose(index, maxIndexDepth)
}

type pull struct {
	store    *Store
	digest   string
	progress *Progress
	// local says that the layers are files, whose compressed form and size might have to be computed.
	local bool
}

func (p *pull) from(ctx context.Context, open func() (v1.Image, error)) error {
	image, err := open()
	if err != nil {
		return err
	}
	made, layers, err := p.describe(image)
	if err != nil {
		return err
	}
	defer p.store.hold(made.Trees...)()

	group, pulling := errgroup.WithContext(ctx)
	left := &allowance{options: &p.store.options}
	for i, tree := range made.Trees {
		group.Go(func() error {
			fetched := false
			err := p.store.ensure(pulling, tree, func(dir string) error {
				fetched = true
				return p.unpackLayer(pulling, layers[i], tree, dir, left)
			})
			if err == nil && !fetched && !p.local {
				size, _ := layers[i].Size()
				p.progress.done.Add(size)
			}
			return blameLayer(i, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return p.finish(ctx, made)
}

// finish adds the layer that shows directories which others only imply as they were given, if there are any, and the record.
func (p *pull) finish(ctx context.Context, made record) error {
	made.Trees = made.Trees[lowestShown(p.store.treePaths(made.Trees)):]

	sources, err := hiddenDirs(p.store.treePaths(made.Trees))
	if err != nil {
		return err
	}

	if tree := hexOf(p.digest) + ".dirs"; len(sources) > 0 {
		defer p.store.hold(tree)()
		if err := p.store.ensure(ctx, tree, func(dir string) error { return copyDirs(dir, sources) }); err != nil {
			return err
		}
		made.Trees = append(made.Trees, tree)
	}
	return p.store.writeRecord(hexOf(p.digest), made)
}

// describe reads the configuration. Its trees are named by the hashes of the uncompressed layers.
func (p *pull) describe(image v1.Image) (made record, layers []v1.Layer, err error) {
	if !p.local {
		manifest, err := image.Manifest()
		if err != nil {
			return made, nil, err
		}
		if kind := manifest.Config.MediaType; !kind.IsConfig() || manifest.Config.Size > maxConfigBytes || manifest.Config.Size < 0 {
			return made, nil, fmt.Errorf("it is not a container image: its configuration is %d bytes of %.80q", manifest.Config.Size, kind)
		}
		p.progress.restart(0)
		for _, layer := range manifest.Layers {
			p.progress.total.Add(layer.Size)
		}
	}

	file, err := image.ConfigFile()
	if err != nil {
		return made, nil, err
	}
	if platform := file.Platform(); !runsHere(platform) {
		return made, nil, wrongPlatform([]string{platform.String()})
	}
	if layers, err = image.Layers(); err != nil {
		return made, nil, err
	}
	if count := len(file.RootFS.DiffIDs); count == 0 || count > MaxLayers || count != len(layers) {
		return made, nil, fmt.Errorf("it has %d layers and describes %d; an image has 1 to %d", len(layers), count, MaxLayers)
	}

	given := file.Config
	made = record{Digest: p.digest, Config: Config{
		Entrypoint: given.Entrypoint, Cmd: given.Cmd, Env: given.Env, User: given.User,
		WorkingDir: given.WorkingDir, StopSignal: given.StopSignal,
	}}
	if encoded, _ := json.Marshal(made.Config); len(encoded) > maxRunConfigBytes {
		return made, nil, fmt.Errorf("its command and environment are larger than %s", structs.Bytes(maxRunConfigBytes))
	}
	for _, id := range file.RootFS.DiffIDs {
		if !structs.IsDigest(id.String()) {
			return made, nil, errors.New("it names a layer by a hash other than sha256")
		}
		made.Trees = append(made.Trees, id.Hex)
	}
	return made, layers, nil
}

// unpackLayer checks the content against the tree's name, so that no image can plant a layer for another.
func (p *pull) unpackLayer(ctx context.Context, layer v1.Layer, tree, dir string, left *allowance) error {
	open := layer.Compressed
	if p.local {
		open = layer.Uncompressed
	}
	source, err := open()
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	plain, err := decompress(counted{ctx: ctx, source: source, progress: p.progress})
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()

	hash := sha256.New()
	if err := unpack(tarEntries(io.TeeReader(plain, hash)), dir, true, left); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != tree {
		return errors.New("its content does not match its digest")
	}
	return nil
}

// blameLayer calls a layer damaged unless the fault is the registry's, the network's, the disk's or a limit's.
func blameLayer(index int, err error) error {
	_, limited := errors.AsType[limitError](err)
	_, refused := errors.AsType[*transport.Error](err)
	_, unreached := errors.AsType[*url.Error](err)
	disk := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)

	switch {
	case err == nil, limited, errors.Is(err, context.Canceled):
		return err
	case refused, unreached, disk, errors.Is(err, errCutOff):
		return fmt.Errorf("layer %d: %w", index+1, err)
	}
	return fmt.Errorf("layer %d is damaged: %w", index+1, err)
}
