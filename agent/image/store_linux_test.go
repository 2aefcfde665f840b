package image

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/structs"
)

// rig is a store with a login to a registry.
type rig struct {
	*Store

	t        *testing.T
	registry *imagetest.Registry
	needed   []string
}

func newRig(t *testing.T, options Options) *rig {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to give a layer's files their owners")
	}
	r := &rig{t: t}
	inUse := func() ([]string, bool) { return r.needed, true }
	var err error
	r.Store, err = Open(filepath.Join(t.TempDir(), "images"), options, inUse, hclog.NewNullLogger())
	must(t, err)
	r.logInTo(imagetest.NewRegistry(t))
	return r
}

func (r *rig) logInTo(registry *imagetest.Registry) {
	home := r.t.TempDir()
	r.t.Setenv("HOME", home)
	r.t.Setenv("DOCKER_CONFIG", filepath.Join(home, ".docker"))
	r.registry = registry
	registry.LogIn(home)
}

// fetch does what a machine does for a tag.
func (r *rig) fetch(image string) (Unpacked, error) {
	digest, err := r.Resolve(r.t.Context(), image)
	if err == nil {
		err = r.Pull(r.t.Context(), structs.PinnedImage{Name: image, Digest: digest}, &Progress{})
	}
	unpacked, _ := r.Find(digest)
	return unpacked, err
}

func (r *rig) layer(entries ...imagetest.Entry) v1.Layer { return imagetest.Layer(r.t, entries) }

func (r *rig) push(tagged string, layers ...v1.Layer) (image, digest string) {
	return r.registry.Push(tagged, imagetest.Image(r.t, v1.Config{}, layers...))
}

func (r *rig) count(dir string) int {
	entries, _ := os.ReadDir(filepath.Join(r.dir, dir))
	return len(entries)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestALayerKeepsOwnersLinksAttributesAndWhiteouts(t *testing.T) {
	r := newRig(t, Options{})
	owned := imagetest.File("app/tool", "text")
	owned.Uid, owned.Gid, owned.Mode = 1000, 50, 0o4750
	owned.PAXRecords = map[string]string{"SCHILY.xattr.user.note": "kept", "SCHILY.xattr.trusted.overlay.redirect": "/etc"}
	hard := owned
	hard.Name, hard.Typeflag, hard.Linkname, hard.Content = "app/same", tar.TypeLink, "app/tool", ""

	entries := []imagetest.Entry{
		owned, hard, imagetest.Link("app/link", "/app/tool"), imagetest.File(".wh.gone", ""), imagetest.File("fresh/.wh..wh..opq", ""),
	}
	image, _ := r.push("app:1", imagetest.Layer(t, entries, tarball.WithCompression(compression.ZStd)))
	unpacked, err := r.fetch(image)
	must(t, err)

	stat := func(name string) (found unix.Stat_t) {
		must(t, unix.Lstat(filepath.Join(unpacked.Layers[0], name), &found))
		return found
	}
	attribute := func(name, key string) string {
		value := make([]byte, 64)
		size, _ := unix.Lgetxattr(filepath.Join(unpacked.Layers[0], name), key, value)
		return string(value[:max(size, 0)])
	}

	if tool := stat("app/tool"); tool.Uid != 1000 || tool.Gid != 50 || tool.Mode&0o7777 != 0o4750 || tool.Ino != stat("app/same").Ino {
		t.Errorf("the file is %+v", tool)
	}
	if gone := stat("gone"); gone.Mode&unix.S_IFMT != unix.S_IFCHR || gone.Rdev != 0 || stat("app/link").Mode&unix.S_IFMT != unix.S_IFLNK {
		t.Errorf("the whiteout is %+v, and the link %+v", gone, stat("app/link"))
	}
	got := []string{
		attribute("app/tool", "user.note"), attribute("app/tool", "trusted.overlay.redirect"), attribute("fresh", "trusted.overlay.opaque"),
	}
	if strings.Join(got, ",") != "kept,,y" {
		t.Errorf("the attributes are %q", got)
	}
}

func TestADirectoryThatALayerOnlyImpliesStaysAsItWasGiven(t *testing.T) {
	r := newRig(t, Options{})
	owned := imagetest.Dir("home/app", 0o2750)
	owned.Uid, owned.PAXRecords = 1000, map[string]string{"SCHILY.xattr.user.note": "kept"}
	file := func(name string) imagetest.Entry { return imagetest.File(name, "") }

	image, _ := r.push("app:1",
		r.layer(imagetest.Dir("tmp", 0o1777), imagetest.Dir("home", 0o711), owned, imagetest.Dir("again", 0o700),
			imagetest.Dir("gone", 0o700), imagetest.Dir("fresh", 0o770), imagetest.Dir("fresh/below", 0o700), imagetest.Dir("last", 0o700)),
		r.layer(file(".wh.gone"), file("fresh/.wh..wh..opq"), file("again/x"), file("last/x")),
		r.layer(file("./tmp/x"), file("home/app/x"), imagetest.Dir("home", 0o751), file("gone/x"), file("fresh/below/x"),
			imagetest.Dir("again", 0o750), file(".wh.last")))
	unpacked, err := r.fetch(image)
	must(t, err)

	var got []string
	top := unpacked.Layers[len(unpacked.Layers)-1]
	must(t, fs.WalkDir(os.DirFS(top), ".", func(name string, _ fs.DirEntry, err error) error {
		var dir unix.Stat_t
		must(t, unix.Lstat(filepath.Join(top, name), &dir))
		got = append(got, fmt.Sprintf("%s %o %d %t", name, dir.Mode&0o7777, dir.Uid, hasMark(filepath.Join(top, name), "user.note")))
		return err
	}))
	if want := "fresh 770 0 false, home 751 0 false, home/app 2750 1000 true, tmp 1777 0 false"; strings.Join(got[1:], ", ") != want {
		t.Errorf("the top layer has %q, want %s", got, want)
	}
}

func TestALayerWritesNothingOutsideItsDirectory(t *testing.T) {
	r, outside := newRig(t, Options{}), t.TempDir()
	precious := filepath.Join(outside, "precious")
	must(t, os.WriteFile(precious, []byte("as it was"), 0o600))
	climb := strings.Repeat("../", 20) + outside[1:]
	hard := imagetest.Entry{Header: tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: climb + "/precious", Mode: 0o777}}

	for name, entries := range map[string][]imagetest.Entry{
		"dots":     {imagetest.File(climb+"/precious", "changed")},
		"absolute": {imagetest.File(precious, "changed")},
		"link":     {imagetest.Link("door", outside), imagetest.File("door/precious", "changed")},
		"relative": {imagetest.Link("door", climb), imagetest.File("door/new", "changed")},
		"whiteout": {imagetest.Link("door", outside), imagetest.File("door/.wh.new", "")},
		"hard":     {hard},
	} {
		image, _ := r.push(name+":1", r.layer(entries...))
		_, err := r.fetch(image)

		content, _ := os.ReadFile(precious)
		var file unix.Stat_t
		must(t, unix.Stat(precious, &file))
		if all, _ := os.ReadDir(outside); string(content) != "as it was" || len(all) != 1 || file.Nlink != 1 || file.Mode&0o777 != 0o600 {
			t.Fatalf("%s: after %v the directory has %v, and the file %q and %+v", name, err, all, content, file)
		}
	}
}

func TestWhatAnImageUnpacksToIsCapped(t *testing.T) {
	r := newRig(t, Options{MaxSize: structs.MiB, MaxFiles: 10})
	half := strings.Repeat("x", 600<<10)

	image, _ := r.push("large:1", r.layer(imagetest.File("a", half)), r.layer(imagetest.File("b", half)))
	_, err := r.fetch(image)
	wantError(t, err, "unpacks to more than 1MiB")

	image, _ = r.push("deep:1", r.layer(imagetest.File(strings.Repeat("d/", 10)+"file", "")))
	_, err = r.fetch(image)
	wantError(t, err, "more than 10 files")

	if left := r.count(tempDir) + r.count(recordsDir); left != 0 {
		t.Errorf("%d entries are left", left)
	}
}

// mislabelled is a layer that claims another's content.
type mislabelled struct {
	v1.Layer

	claim v1.Layer
}

func (m mislabelled) DiffID() (v1.Hash, error) { return m.claim.DiffID() }

func TestNoImagePlantsALayerForAnother(t *testing.T) {
	r := newRig(t, Options{})
	image, _ := r.push("forged:1", mislabelled{r.layer(imagetest.File("sh", "forged")), r.layer(imagetest.File("sh", "true"))})

	_, err := r.fetch(image)
	if wantError(t, err, "layer 1 is damaged: its content does not match"); r.count(treesDir) != 0 {
		t.Error("the layer was kept")
	}
}

func TestALayerIsFetchedOnceAndDeletedWithItsLastImage(t *testing.T) {
	r := newRig(t, Options{})
	base := r.layer(imagetest.File("base", "shared"))
	one, first := r.push("app:1", base, r.layer(imagetest.File("top", "1")))
	two, second := r.push("app:2", base, r.layer(imagetest.File("top", "2")))

	var gets atomic.Int32
	hash, _ := base.Digest()
	r.registry.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, hash.Hex) {
			gets.Add(1)
		}
		return false
	})
	var pulls sync.WaitGroup
	for _, image := range []string{one, two, one, two} {
		pulls.Go(func() {
			if _, err := r.fetch(image); err != nil {
				t.Error(err)
			}
		})
	}
	if pulls.Wait(); gets.Load() != 1 {
		t.Errorf("the shared layer was fetched %d times", gets.Load())
	}

	expect := func(when string, trees int, at time.Time) {
		t.Helper()
		if r.Collect(at); r.count(treesDir) != trees {
			t.Fatalf("%s, there are %d layers, want %d", when, r.count(treesDir), trees)
		}
	}
	later := time.Now().Add(time.Hour)
	r.options.MinFree = 0
	expect("with room", 3, later)
	r.options.MinFree = 101
	expect("just after their use", 3, time.Now())
	r.needed = []string{second}
	expect("with one image in use", 2, later)

	_, hasFirst := r.Find(first)
	if _, hasSecond := r.Find(second); hasFirst || !hasSecond {
		t.Errorf("of the unused image there is %v, and of the used one %v", hasFirst, hasSecond)
	}
	r.needed = nil
	expect("with none in use", 0, later)
}

func TestAZipIsUnpackedInsideItsDirectory(t *testing.T) {
	r := newRig(t, Options{MaxSize: structs.MiB})
	download := func(name, content string) (string, error) {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		file, err := writer.Create(name)
		must(t, err)
		_, _ = file.Write([]byte(content))
		must(t, writer.Close())

		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
		defer server.Close()
		artifact := structs.Artifact{Name: "a", URL: server.URL, Checksum: fmt.Sprintf("sha256:%x", sha256.Sum256(archive.Bytes())), Unpack: true}
		err = r.Download(t.Context(), artifact, &Progress{})
		path, _ := r.FindArtifact(artifact)
		return path, err
	}

	path, err := download("bin/tool", "text")
	must(t, err)
	if content, _ := os.ReadFile(filepath.Join(path, "bin/tool")); string(content) != "text" {
		t.Errorf("the file has %q", content)
	}
	_, err = download("../out", "text")
	wantError(t, err, `"../out"`)
	_, err = download("bomb", strings.Repeat("x", 2<<20))
	wantError(t, err, "unpacks to more than")
}
