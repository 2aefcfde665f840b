// Package imagetest builds images from the machine's own programs, and serves them from a registry on loopback.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// T is what this package needs of a test.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Entry is one entry of an archive.
type Entry struct {
	tar.Header

	Content string
}

// File returns a file that anybody may read and run.
func File(name, content string) Entry {
	return Entry{Header: tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o755}, Content: content}
}

// Dir returns a directory.
func Dir(name string, mode int64) Entry {
	return Entry{Header: tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: mode}}
}

// Link returns a symbolic link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}}
}

// Tar returns an archive of the entries.
func Tar(t T, entries ...Entry) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Content))
		check(t, writer.WriteHeader(&entry.Header))
		_, err := io.WriteString(writer, entry.Content)
		check(t, err)
	}
	check(t, writer.Close())
	return archive.Bytes()
}

// Layer returns a layer of the entries, compressed by gzip unless the options say otherwise.
func Layer(t T, entries []Entry, options ...tarball.LayerOption) v1.Layer {
	archive := Tar(t, entries...)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := tarball.LayerFromOpener(open, append(options, tarball.WithCompressedCaching)...)
	check(t, err)
	return layer
}

// Image returns an image for this machine.
func Image(t T, config v1.Config, layers ...v1.Layer) v1.Image {
	return ImageFor(t, runtime.GOARCH, config, layers...)
}

// ImageFor returns an image for Linux on an architecture.
func ImageFor(t T, arch string, config v1.Config, layers ...v1.Layer) v1.Image {
	file := &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}}
	image, err := mutate.ConfigFile(empty.Image, file)
	check(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	check(t, err)
	return image
}

var libraryPattern = regexp.MustCompile(`/\S+`)

// Program returns one of the machine's programs as /bin/NAME, and the libraries that it needs.
func Program(t T, name string) []Entry {
	path, err := exec.LookPath(name)
	if err != nil {
		path = "/usr/sbin/" + name
	}
	read := func(path string) string {
		content, err := os.ReadFile(path)
		check(t, err)
		return string(content)
	}

	entries := []Entry{File("bin/"+name, read(path))}
	needs, _ := exec.Command("ldd", path).Output() // It fails for a program that needs none.
	for _, library := range libraryPattern.FindAllString(string(needs), -1) {
		entries = append(entries, File(library[1:], read(library)))
	}
	return entries
}

// Busybox returns a layer with the tools of Debian's busybox-static, and the accounts root, app and nobody.
func Busybox(t T) v1.Layer {
	entries := append(Program(t, "busybox"), Dir("tmp", 0o1777),
		File("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"),
		File("etc/group", "root:x:0:\napp:x:1000:\nstaff:x:50:app\nnogroup:x:65534:\n"))

	tools, err := exec.Command("busybox", "--list").Output()
	check(t, err)
	for tool := range strings.FieldsSeq(string(tools)) {
		if tool != "busybox" {
			entries = append(entries, Link("bin/"+tool, "busybox"))
		}
	}
	return Layer(t, entries)
}
