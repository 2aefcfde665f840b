package e2e

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/twine/twine/agent/guesttest"
	"github.com/twine/twine/agent/image/imagetest"
)

// pagedScript runs a container that gets the huge pages that it asks for, and no more.
const pagedScript = `
export HOME=/work TERM=dumb TWINE_CONFIG=/work/data/admin.json
twine agent -server -run-tasks -name guest -bind 127.0.0.1 -data-dir /work/data -memory 512MiB &
for try in $(seq 60); do twine machine list 2>/dev/null | grep -q ready && break; sleep 1; done
twine profile apply /profile.hcl
twine entitlement apply /entitlement.hcl
twine job run /paged.hcl -timeout 3m
`

// TestContainersOnCgroupV2 runs those tests of containers that depend on cgroups in a guest. It boots from a disk, since
// runc cannot leave an initial file system.
func TestContainersOnCgroupV2(t *testing.T) {
	t.Parallel()
	guest := guesttest.New(t)
	guest.InstallKernels("overlay")
	guest.AddSystemProgram("runc", "runc")
	guest.AddSystemProgram("nginx", "nginx-light")
	guest.AddProgram("twine", "github.com/twine/twine")
	guest.AddTests("tests", ".")
	guest.AddFile("bin/ldd", "#!/bin/sh\n[ \"$1\" = /bin/nginx ] && LD_TRACE_LOADED_OBJECTS=1 exec \"$1\"\n")

	var archive bytes.Buffer
	must(t, tarball.Write(name.MustParseReference("busybox"), imagetest.Image(t, v1.Config{}, imagetest.Busybox(t)), &archive))
	guest.AddFile("busybox.tar", archive.String())
	guest.AddFile("profile.hcl", `profile "paged" { hugepages = { "2MiB" = 4 } }`)
	guest.AddFile("entitlement.hcl", `entitlement "default" { profile = "paged" }`)
	guest.AddFile("paged.hcl", contained("paged", "docker-archive:/busybox.tar",
		"fallocate -l 4M /dev/hugepages/own && ! fallocate -l 2M /dev/hugepages/more", once, `resources { hugepages = { "2MiB" = 2 } }`))

	tests := []string{"AnImageIsRunReachedUpdatedEnteredAndStopped", "AContainerThatRunsOutOfMemoryIsReportedSo"}
	output, code := guest.RunFromDisk("set -e; modprobe overlay; ip link set lo up; mkdir -m 755 /work\n" +
		"TMPDIR=/work TWINE_E2E_BINARY=/bin/twine tests -test.v -test.parallel 1 " +
		"-test.run '^Test(" + strings.Join(tests, "|") + ")$'" + pagedScript)

	if code != 0 || strings.Count(output, "\n--- PASS") != len(tests) || !strings.Contains(output, "cgroups are v2") {
		t.Fatalf("want %d tests passed on cgroup v2; got exit code %d and\n%s", len(tests), code, output)
	}
	t.Log(output)
}
