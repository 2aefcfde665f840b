package supervisor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twine/twine/agent/driver"
)

func TestASuppliedProgramLiesWhereItsUserCanReachIt(t *testing.T) {
	dir := t.TempDir()
	supplied, copied := filepath.Join(dir, "supplied"), filepath.Join(dir, "copied")
	if err := supplyProgram(supplied, &driver.User{UID: firstEntitlementUID}); err != nil {
		t.Fatal(err)
	}
	if target, err := os.Readlink(supplied); err == nil && !OpenToAll(filepath.Dir(target)) {
		t.Errorf("it is a link to %s, which other users cannot reach", target)
	}

	if err := copyProgram("/proc/self/exe", copied); err != nil {
		t.Fatal(err)
	}
	original, _ := os.Stat(supplied)
	if info, err := os.Stat(copied); err != nil || info.Size() != original.Size() || info.Mode()&0o100 == 0 {
		t.Errorf("the copy is %v: %v", info, err)
	}
}
