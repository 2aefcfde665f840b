package image

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/hashicorp/go-hclog"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/image/imagetest"
)

func TestAWhiteoutHidesNothingOfItsOwnLayer(t *testing.T) {
	r := newRig(t, Options{})
	file := func(name string) imagetest.Entry { return imagetest.File(name, "new") }
	image, _ := r.push("app:1", r.layer(
		file("before"), file(".wh.before"), file(".wh.after"), file("after"),
		file(".wh.listed"), imagetest.Dir("listed", 0o755), file(".wh.implied"), file("implied/x")))

	unpacked, err := r.fetch(image)
	must(t, err)
	for _, name := range []string{"before", "after", "implied/x"} {
		if content, err := os.ReadFile(filepath.Join(unpacked.Layers[0], name)); string(content) != "new" {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
	for _, name := range []string{"listed", "implied"} {
		if !hasMark(filepath.Join(unpacked.Layers[0], name), opaqueMark) {
			t.Errorf("%s shows what the layers below have in it", name)
		}
	}
}

func TestALayerWithAnOpaqueRootHidesAllBelowIt(t *testing.T) {
	r := newRig(t, Options{})
	image, _ := r.push("app:1",
		r.layer(imagetest.File("old", "")), r.layer(imagetest.File(opaqueName, "")), r.layer(imagetest.File("new", "")))

	unpacked, err := r.fetch(image)
	if must(t, err); len(unpacked.Layers) != 2 || !hasMark(unpacked.Layers[0], opaqueMark) {
		t.Errorf("the layers are %q", unpacked.Layers)
	}
}

func TestALayerKeepsCapabilitiesAndNoLabelOfItsBuilder(t *testing.T) {
	const label, capability = xattrRecord + "security.selinux", xattrRecord + "security.capability"
	header := &tar.Header{PAXRecords: map[string]string{label: "system_u:object_r:builder_t:s0", capability: "any"}}
	if must(t, vet(header, true)); len(header.PAXRecords) != 1 || header.PAXRecords[capability] == "" {
		t.Errorf("it keeps %q", header.PAXRecords)
	}
}

func TestZstdMayBeginWithAFrameThatIsSkipped(t *testing.T) {
	skipped, err := (&zstd.Header{Skippable: true}).AppendTo(nil)
	must(t, err)
	encoder, err := zstd.NewWriter(nil)
	must(t, err)

	plain, err := decompress(bytes.NewReader(encoder.EncodeAll([]byte("content"), skipped)))
	must(t, err)
	if content, err := io.ReadAll(plain); string(content) != "content" {
		t.Errorf("got %q and %v", content, err)
	}
}

func TestAnIndexMayHaveACharacterSet(t *testing.T) {
	r := newRig(t, Options{})
	index := r.index(types.OCIImageIndex, "s390x", runtime.GOARCH)
	image, digest := r.registry.Push("app:1", index)
	content, err := index.RawManifest()
	must(t, err)

	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, digest) {
			return false
		}
		w.Header().Set("Content-Type", string(types.OCIImageIndex)+"; charset=utf-8")
		_, _ = w.Write(content)
		return true
	})
	r.expectOwn(image)
}

func TestAnOutageIsNotBlamedOnALayer(t *testing.T) {
	r := newRig(t, Options{})
	layer := r.layer(imagetest.File("file", "content"))
	image, _ := r.registry.Push("app:1", imagetest.Image(t, v1.Config{}, layer))
	hash, _ := layer.Digest()
	size, _ := layer.Size()

	for want, fail := range map[string]func(http.ResponseWriter){
		"503": func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"broke off": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
			_, _ = w.Write([]byte{0x1f, 0x8b})
		},
	} {
		r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) (answered bool) {
			if answered = strings.HasSuffix(request.URL.Path, hash.Hex); answered {
				fail(w)
			}
			return answered
		})
		if _, err := r.fetch(image); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALookUpEndsThoughItsCredentialHelperHangs(t *testing.T) {
	r, dir := newRig(t, Options{}), t.TempDir()
	must(t, unix.Mkfifo(dir+"/gate", 0o600))
	must(t, os.WriteFile(dir+"/docker-credential-stuck", []byte("#!/bin/sh\nexec cat "+dir+"/gate\n"), 0o700))
	must(t, os.WriteFile(os.Getenv("DOCKER_CONFIG")+"/config.json", []byte(`{"credsStore": "stuck"}`), 0o600))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := r.Resolve(ctx, r.registry.Host+"/app:1")
		ended <- err
	}()

	// This returns once the helper waits at the other end.
	gate, err := os.OpenFile(dir+"/gate", os.O_WRONLY, 0)
	must(t, err)
	defer func() { must(t, gate.Close()) }()

	cancel()
	select {
	case err := <-ended:
		wantError(t, err, "canceled")
	case <-time.After(stallTimeout / 2):
		t.Error("it waits for the helper")
	}
}

func TestLoginsAreLookedForAtHomeUnderSystemd(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("DOCKER_CONFIG", "")
	account, err := user.Current()
	must(t, err)

	_, err = Open(t.TempDir(), Options{}, nil, hclog.NewNullLogger())
	if home, _ := os.UserHomeDir(); err != nil || home != account.HomeDir || loginFile() != filepath.Join(home, ".docker/config.json") {
		t.Errorf("they are looked for in %s: %v", loginFile(), err)
	}
}
