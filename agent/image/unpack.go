package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/twine/twine/structs"
)

const (
	xattrRecord  = "SCHILY.xattr."
	maxNameBytes = 4096
	// maxZstdWindow bounds the memory that a stream can ask for.
	maxZstdWindow = 128 << 20
	// maxTrailer bounds the padding after the end of a tar archive.
	maxTrailer = 16 << 20
)

// allowance is what one image or artifact may still unpack to.
type allowance struct {
	options      *Options
	bytes, files atomic.Int64
}

// limitError says that an allowance is used up.
type limitError string

func (e limitError) Error() string { return string(e) }

func (a *allowance) take(files, size int64) error {
	if limit := int64(a.options.MaxSize); size > limit || a.bytes.Add(size) > limit {
		return limitError(fmt.Sprintf("it unpacks to more than %s, the agent's -image-max-size", structs.Bytes(limit)))
	}
	if a.files.Add(files) > a.options.MaxFiles {
		return limitError(fmt.Sprintf("it has more than %d files", a.options.MaxFiles))
	}
	return nil
}

// decompress goes by the content, since media types are often wrong.
func decompress(compressed io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(compressed, 64<<10)
	start, err := buffered.Peek(zstd.HeaderMaxSize)

	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case new(zstd.Header).Decode(start) == nil:
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// entries gives an archive's entries to add, one by one.
type entries func(add func(*tar.Header, io.Reader) error) error

// tarEntries reads the stream to its end, so that whoever hashes it sees all.
func tarEntries(stream io.Reader) entries {
	return func(add func(*tar.Header, io.Reader) error) error {
		for reader := tar.NewReader(stream); ; {
			header, err := reader.Next()
			if errors.Is(err, io.EOF) {
				_, err = io.Copy(io.Discard, io.LimitReader(stream, maxTrailer))
				return err
			}
			if err == nil && header.Typeflag != tar.TypeXGlobalHeader {
				err = add(header, reader)
			}
			if err != nil {
				return err
			}
		}
	}
}

// unpack writes entries below dir.
func unpack(source entries, dir string, layer bool, left *allowance) error {
	reader, writer := io.Pipe()
	extracted := make(chan error, 1)
	go func() {
		err := extract(reader, dir, layer)
		_ = reader.CloseWithError(err)
		extracted <- err
	}()

	listed := newListing()
	err := copyVetted(tar.NewWriter(writer), source, listed, layer, left)
	_ = writer.CloseWithError(err)
	if err = cmp.Or(err, <-extracted); err != nil || !layer {
		return err
	}
	return markImplied(dir, listed.implied())
}

// copyVetted charges each entry before it is written, a sparse file at its full size.
func copyVetted(vetted *tar.Writer, source entries, listed *listing, layer bool, left *allowance) error {
	err := source(func(header *tar.Header, content io.Reader) error {
		if len(header.Name) > maxNameBytes {
			return fmt.Errorf("the name %.40q... is longer than %d bytes", header.Name, maxNameBytes)
		}
		if err := errors.Join(left.take(1+listed.add(header), header.Size), vet(header, layer)); err != nil {
			return err
		}
		if layer && listed.holdWhiteout(header) {
			return nil
		}

		if err := vetted.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
			return err
		}
		_, err := io.Copy(vetted, content)
		return err
	})

	for _, name := range listed.whiteouts() {
		err = cmp.Or(err, vetted.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg}))
	}
	return err
}

// vet takes from an entry what it must not have. Trusted attributes would let a layer steer overlayfs, and
// an SELinux label is that of the builder's policy, which this machine's may refuse.
func vet(header *tar.Header, layer bool) error {
	header.Format, header.Xattrs = tar.FormatPAX, nil //nolint:staticcheck // The reader still fills it in, and the writer would use it.
	maps.DeleteFunc(header.PAXRecords, func(key, _ string) bool {
		name, isAttribute := strings.CutPrefix(key, xattrRecord)
		return !layer || !isAttribute || strings.HasPrefix(name, "trusted.") || name == "security.selinux"
	})

	switch header.Typeflag {
	case tar.TypeGNUSparse, tar.TypeCont:
		header.Typeflag = tar.TypeReg
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		if !layer {
			return fmt.Errorf("%q is a device or a pipe", header.Name)
		}
	}

	// Without root, the agent could not read or delete what the archive closes to its owner.
	if !layer {
		if header.Mode = header.Mode&0o777 | 0o600; header.Typeflag == tar.TypeDir {
			header.Mode |= 0o700
		}
	}
	return nil
}
