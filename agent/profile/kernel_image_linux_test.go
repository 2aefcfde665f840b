package profile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestAKernelIsLoadedDecompressed(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	kernel := []byte("MZ, and then enough that is not alike for it to be longer than a header when compressed: 0123456789")

	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, err := writer.Write(kernel)
	must(errors.Join(err, writer.Close()))
	encoder, err := zstd.NewWriter(nil)
	must(err)

	const offset = 128
	zboot := func(compression string, payload []byte) []byte {
		image := append(make([]byte, offset), payload...)
		copy(image, "MZ\x00\x00zimg")
		binary.LittleEndian.PutUint32(image[8:], offset)
		binary.LittleEndian.PutUint32(image[12:], uint32(len(payload)))
		copy(image[24:], compression)
		return append(image, "signature"...)
	}

	path := filepath.Join(t.TempDir(), "vmlinuz")
	for name, image := range map[string][]byte{
		"plain": kernel, "gzip": slices.Concat(gzipped.Bytes(), []byte("signature")),
		"zboot with gzip": zboot("gzip", gzipped.Bytes()), "zboot with zstd": zboot("zstd22", encoder.EncodeAll(kernel, nil)),
	} {
		must(os.WriteFile(path, image, 0o600))
		file, err := openKernel(path)
		must(err)
		if content, err := io.ReadAll(file); errors.Join(err, file.Close()) != nil || !bytes.Equal(content, kernel) {
			t.Errorf("%s gives %d bytes of %d: %v", name, len(content), len(kernel), err)
		}
	}

	must(os.WriteFile(path, zboot("lzo", nil), 0o600))
	if _, err := openKernel(path); err == nil || !strings.Contains(err.Error(), `compressed with "lzo"`) {
		t.Errorf("got %v", err)
	}
}
