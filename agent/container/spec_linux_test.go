package container

import (
	"slices"
	"testing"

	"github.com/twine/twine/structs"
)

func TestAMountClearsNoFlagOfItsSource(t *testing.T) {
	config := Config{Mounts: []structs.Mount{{Path: "/data", Source: t.TempDir()}}}
	mounts, err := config.mounts(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}

	// Any option that is not about propagation has runc mount it anew, with only the flags that are named.
	if data := mounts[len(mounts)-1]; data.Destination != "/data" || !slices.Equal(data.Options, []string{"rbind", "rprivate"}) {
		t.Errorf("the mount is %+v", data)
	}
}
