package volume

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

var data = peer.VolumeID{Task: structs.TaskID{Entitlement: "default", Job: "db"}, Name: "data", ID: 1}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsMadeOrDeletedOnADiskThatIsNotMounted(t *testing.T) {
	disk := t.TempDir()
	s := Open(Options{Dir: disk}, t.TempDir())
	must(t, s.CheckNone())
	must(t, s.make(data))
	if s.CheckNone() == nil {
		t.Error("the volume is not seen")
	}

	must(t, os.Rename(disk, filepath.Join(t.TempDir(), "unmounted")))
	must(t, os.Mkdir(disk, 0o700))
	for _, volume := range []peer.Volume{{VolumeID: data}, {VolumeID: data, Made: true, Delete: true}} {
		var warning string
		found, news := s.look(t.Context(), volume, func(_ peer.VolumeID, err error) { warning = err.Error() })
		if news || !strings.Contains(warning, "not to be mounted") {
			t.Errorf("%+v gives %+v, with the warning %q", volume, found, warning)
		}
	}

	must(t, os.WriteFile(filepath.Join(disk, marker), nil, 0o600))
	if found, _ := s.look(t.Context(), peer.Volume{VolumeID: data, Made: true, Delete: true}, nil); !found.Deleted {
		t.Error("the operator's word does not end the deletion")
	}
}

func TestOnlyTemporaryVolumesGoWithTheAgent(t *testing.T) {
	for _, temporary := range []bool{false, true} {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, "volumes"), 0o700))
		s := Open(Options{Temporary: temporary}, dir)
		must(t, s.make(data))
		must(t, s.RemoveTemporary())
		if _, err := s.Path(data); (err != nil) != temporary {
			t.Errorf("with Temporary %v: %v", temporary, err)
		}
	}
}
