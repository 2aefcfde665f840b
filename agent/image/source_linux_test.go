package image

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/structs"
)

// built returns an image whose command is its architecture.
func (r *rig) built(arch string) v1.Image {
	return imagetest.ImageFor(r.t, arch, v1.Config{Cmd: []string{arch}}, r.layer(imagetest.File("arch", arch)))
}

func (r *rig) index(kind types.MediaType, archs ...string) v1.ImageIndex {
	index := mutate.IndexMediaType(empty.Index, kind)
	for _, arch := range archs {
		image := r.built(arch)
		if kind == types.OCIImageIndex {
			image = mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON)
		}
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index
}

func (r *rig) expectOwn(image string) {
	r.t.Helper()
	unpacked, err := r.fetch(image)
	must(r.t, err)
	content, _ := os.ReadFile(filepath.Join(unpacked.Layers[0], "arch"))
	if !slices.Equal(unpacked.Config.Cmd, []string{runtime.GOARCH}) || string(content) != runtime.GOARCH {
		r.t.Errorf("%s is %+v, with %q", image, unpacked, content)
	}
}

func TestAnIndexGivesThisMachinesImage(t *testing.T) {
	r := newRig(t, Options{})
	for _, kind := range []types.MediaType{types.OCIImageIndex, types.DockerManifestList} {
		image, _ := r.registry.Push("all:1", r.index(kind, "s390x", runtime.GOARCH, "riscv64"))
		r.expectOwn(image)

		image, _ = r.registry.Push("others:1", r.index(kind, "s390x", "riscv64"))
		_, err := r.fetch(image)
		wantError(t, err, "built for linux/s390x, linux/riscv64, and this machine is")
	}
}

func TestImagesInFiles(t *testing.T) {
	r, dir := newRig(t, Options{}), t.TempDir()
	written, err := layout.Write(dir+"/layout", empty.Index)
	must(t, err)
	tag := layout.WithAnnotations(map[string]string{layoutTag: "1"})
	must(t, written.AppendIndex(r.index(types.OCIImageIndex, "s390x", runtime.GOARCH), tag))
	r.expectOwn("oci:" + dir + "/layout")

	must(t, written.AppendImage(r.built("s390x")))
	r.expectOwn("oci:" + dir + "/layout:1")
	_, err = r.fetch("oci:" + dir + "/layout")
	wantError(t, err, `it has 2 images, with the tags ["1"]; name one as "oci:PATH:TAG"`)
	_, err = r.fetch("oci:" + dir + "/layout:9")
	wantError(t, err, `it has no tag "9", only ["1"]`)

	must(t, tarball.MultiRefWriteToFile(dir+"/all.tar", map[name.Reference]v1.Image{
		name.MustParseReference("web:1"): r.built(runtime.GOARCH), name.MustParseReference("web:2"): r.built("s390x"),
	}))
	must(t, exec.Command("gzip", dir+"/all.tar").Run())
	r = newRig(t, Options{})
	r.expectOwn("docker-archive:" + dir + "/all.tar.gz:web:1")

	_, err = r.fetch("docker-archive:" + dir + "/all.tar.gz")
	wantError(t, err, `it has 2 images, with the tags ["web:1" "web:2"]`)
	_, err = r.fetch("docker-archive:" + dir + "/all.tar.gz:web:9")
	wantError(t, err, `it has no tag "web:9"`)

	other, err := r.Resolve(t.Context(), "docker-archive:"+dir+"/all.tar.gz:web:2")
	must(t, err)
	stale := structs.PinnedImage{Name: "docker-archive:" + dir + "/all.tar.gz:web:1", Digest: other}
	wantError(t, r.Pull(t.Context(), stale, &Progress{}), "not the one that the version is pinned to")
	_, err = r.fetch("docker-archive:" + dir + "/none.tar")
	wantError(t, err, "the machine has no")
}

func TestEachPartOfALayoutIsVerified(t *testing.T) {
	r := newRig(t, Options{})
	index := r.index(types.OCIImageIndex, runtime.GOARCH)
	listed, err := index.IndexManifest()
	must(t, err)
	image, err := index.Image(listed.Manifests[0].Digest)
	must(t, err)

	for part, digest := range map[string]func() (v1.Hash, error){
		"index": index.Digest, "manifest": image.Digest, "configuration": image.ConfigName,
	} {
		written, err := layout.Write(t.TempDir(), empty.Index)
		must(t, err)
		must(t, written.AppendIndex(index))

		hash, err := digest()
		must(t, err)
		content, err := written.Bytes(hash)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(string(written), "blobs/sha256", hash.Hex), append(content, ' '), 0o600))

		_, err = r.fetch("oci:" + string(written))
		wantError(t, err, "its "+part+" is damaged")
	}
}

func TestARegistryThatTradesTheLoginForAToken(t *testing.T) {
	r := newRig(t, Options{})
	image, _ := r.registry.Push("team/app:1", r.built(runtime.GOARCH))
	r.registry.RequireTokens()
	r.expectOwn(image)

	wrong := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": "guess"}}}`, r.registry.Host, imagetest.User)
	must(t, os.WriteFile(os.Getenv("DOCKER_CONFIG")+"/config.json", []byte(wrong), 0o600))
	_, err := r.fetch(image)
	wantError(t, err, "refused the login")
}

func TestAPrivateAuthority(t *testing.T) {
	r := newRig(t, Options{})
	r.logInTo(imagetest.Serve(t, (*httptest.Server).StartTLS))
	image, _ := r.registry.Push("app:1", r.built(runtime.GOARCH))
	_, err := r.fetch(image)
	wantError(t, err, "-registry-ca")

	path := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.registry.Certificate().Raw}), 0o600))
	r.transport, err = newTransport(path)
	must(t, err)
	r.expectOwn(image)
}

func TestACredentialHelper(t *testing.T) {
	r, dir := newRig(t, Options{}), t.TempDir()
	image, _ := r.registry.Push("app:1", r.built(runtime.GOARCH))

	helper := fmt.Sprintf("#!/bin/sh\necho '{\"Username\": %q, \"Secret\": %q}'\n", imagetest.User, imagetest.Password)
	must(t, os.WriteFile(dir+"/docker-credential-local", []byte(helper), 0o700))
	must(t, os.WriteFile(os.Getenv("DOCKER_CONFIG")+"/config.json", []byte(`{"credsStore": "local"}`), 0o600))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	r.expectOwn(image)
}

func TestMirrorsAreTriedFirst(t *testing.T) {
	r, origin, closed := newRig(t, Options{}), imagetest.NewRegistry(t), imagetest.NewRegistry(t)
	closed.Close()
	r.options.Mirrors = map[string][]string{origin.Host: {closed.Host, r.registry.Host}}

	r.registry.Push("app:1", r.built(runtime.GOARCH))
	r.expectOwn(origin.Host + "/app:1")
	_, err := r.fetch(origin.Host + "/app:2")
	wantError(t, err, origin.Host+" needs a login, or has no such image; "+os.Getenv("DOCKER_CONFIG")+"/config.json has none for it")
	wantError(t, err, r.registry.Host+" has no such image or tag")

	r.options.Mirrors[origin.Host] = []string{r.registry.Host + "/proxy/hub"}
	r.registry.Push("proxy/hub/app:2", r.built(runtime.GOARCH))
	r.expectOwn(origin.Host + "/app:2")
}

// plainServer stands in for the network, and answers every request.
type plainServer struct{}

func (plainServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestPlainHTTPIsOnlyForLoopbackAndListedRegistries(t *testing.T) {
	store := &Store{transport: &http.Transport{}, options: Options{PlainHTTP: []string{"any.test", "one.test:5000"}}}
	store.transport.RegisterProtocol("http", plainServer{})

	for host, allowed := range map[string]bool{
		"localhost:5000": true, "127.45.0.1": true, "[::1]:80": true, "any.test:81": true, "one.test:5000": true,
		"one.test:5001": false, "192.0.2.1:5000": false, "localhost.test": false,
	} {
		response, err := guard{store: store}.RoundTrip(httptest.NewRequest(http.MethodGet, "http://"+host+"/v2/", nil))
		if err == nil {
			_ = response.Body.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
