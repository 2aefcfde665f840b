package profile

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// maxKernelBytes bounds a kernel once it is decompressed.
const maxKernelBytes = 1 << 30

// zbootHeader begins an EFI program that has a compressed kernel in it.
type zbootHeader struct {
	Magic        [8]byte
	Offset, Size uint32
	_            [8]byte
	Compression  [32]byte
}

const zbootMagic = "MZ\x00\x00zimg"

// openKernel returns an image as kexec_file_load takes it. One for x86 decompresses itself. Most
// distributions leave that to the boot loader on arm64, where the kernel then refuses the file.
func openKernel(path string) (*os.File, error) {
	image, err := os.Open(path)
	if err != nil {
		return nil, err
	}

	plain, err := decompressKernel(image)
	if plain == nil && err == nil {
		return image, nil
	}
	defer func() { _ = image.Close() }()
	if err != nil {
		return nil, fmt.Errorf("decompress %s: %w", path, err)
	}
	defer func() { _ = plain.Close() }()

	fd, err := unix.MemfdCreate("kernel", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	inMemory := os.NewFile(uintptr(fd), path)
	defer func() { _ = inMemory.Close() }()
	if _, err := io.Copy(inMemory, io.LimitReader(plain, maxKernelBytes)); err != nil {
		return nil, fmt.Errorf("decompress %s: %w", path, err)
	}

	// The kernel may refuse a file that is open for writing.
	return os.Open(fmt.Sprintf("/proc/self/fd/%d", fd))
}

// decompressKernel returns nil for an image that is to be loaded as it is.
func decompressKernel(image io.ReaderAt) (io.ReadCloser, error) {
	var header zbootHeader
	payload := io.NewSectionReader(image, 0, maxKernelBytes)
	if err := binary.Read(io.NewSectionReader(image, 0, maxKernelBytes), binary.LittleEndian, &header); err != nil {
		return nil, err
	}

	compression := "gzip"
	if magic := string(header.Magic[:]); magic == zbootMagic {
		payload, compression = io.NewSectionReader(image, int64(header.Offset), int64(header.Size)), unix.ByteSliceToString(header.Compression[:])
	} else if !strings.HasPrefix(magic, "\x1f\x8b") {
		return nil, nil
	}

	switch {
	case compression == "gzip":
		plain, err := gzip.NewReader(payload)
		if err != nil {
			return nil, err
		}
		plain.Multistream(false) // A signature or padding may follow.
		return plain, nil
	case strings.HasPrefix(compression, "zstd"):
		plain, err := zstd.NewReader(payload)
		if err != nil {
			return nil, err
		}
		return plain.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("it is compressed with %q, and the agent reads only gzip and zstd", compression)
}
