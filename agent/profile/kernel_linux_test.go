package profile

import (
	"slices"
	"testing"
)

func TestAChangeInBootIsReportedAtTheNextLook(t *testing.T) {
	r := newRig(t)
	r.watchBoot(t.Context())
	r.put("boot/vmlinuz-6.1.0-10-amd64", "")
	r.watchBoot(t.Context())
	r.watchBoot(t.Context())

	if r.surveys != 1 {
		t.Errorf("one change has led to %d reports", r.surveys)
	}
}

func TestAKernelIsNotInstalledUntilItHasItsInitrd(t *testing.T) {
	const running, patched = "6.1.0-9-amd64", "6.1.0-10-amd64"
	r := newRig(t)

	for _, step := range []struct {
		file string
		want []string
	}{
		{"vmlinuz-" + running, []string{running}},
		{"initrd.img-" + running, []string{running}},
		{"vmlinuz-" + patched, []string{running}},
		{"initrd.img-" + patched + ".new", []string{running}},
		{"initrd.img-" + patched, []string{patched, running}},
	} {
		r.put("boot/"+step.file, "")
		if got := (kernel{r.machine}).installed(); !slices.Equal(got, step.want) {
			t.Errorf("with %s, the kernels are %q, want %q", step.file, got, step.want)
		}
	}
}
