package structs

import (
	"slices"
	"strings"
	"testing"
)

func TestEachWayIntoAMachineNeedsItsOwnPermission(t *testing.T) {
	all := []HostAccess{
		AccessHostCommand, AccessDelegate, AccessHostUser, AccessHostFiles, AccessHostPID, AccessCapabilities, AccessDevices, AccessPrivileged,
	}

	for _, c := range []struct {
		needs HostAccess
		spec  TaskSpec
	}{
		{AccessHostCommand, TaskSpec{}},
		{AccessDelegate, TaskSpec{Delegate: true}},
		{AccessHostUser, TaskSpec{User: "root"}},
		{AccessHostFiles, TaskSpec{Image: "a", Container: Container{Mounts: []Mount{{}}}}},
		{AccessHostFiles, TaskSpec{Image: "a", Sidecars: []Process{{Image: "oci:/srv/a"}}}},
		{AccessHostPID, TaskSpec{Image: "a", Container: Container{HostPID: true}}},
		{AccessCapabilities, TaskSpec{Image: "a", Container: Container{Capabilities: []string{"BPF"}}}},
		{AccessDevices, TaskSpec{Image: "a", Container: Container{Devices: []string{"/dev/fuse"}}}},
		{AccessPrivileged, TaskSpec{Image: "a", Container: Container{Privileged: true}}},
	} {
		others := slices.DeleteFunc(slices.Clone(all), func(access HostAccess) bool { return access == c.needs })
		err := (&Entitlement{Name: DefaultEntitlement, Allow: &others}).Permits(&c.spec)
		if CodeOf(err) != CodeForbidden || !strings.Contains(err.Error(), string(c.needs)) {
			t.Errorf("without %s: got %v", c.needs, err)
		}
		if err := (&Entitlement{Allow: &all}).Permits(&c.spec); err != nil {
			t.Errorf("with %s: got %v", c.needs, err)
		}
		usual := c.needs == AccessHostCommand || c.needs == AccessDelegate
		if err := (&Entitlement{Name: DefaultEntitlement}).Permits(&c.spec); (err == nil) != usual {
			t.Errorf("%s in default: got %v", c.needs, err)
		}
	}

	if err := (&Entitlement{Name: "new"}).Permits(&TaskSpec{Image: "a", User: "root", Container: Container{ReadOnly: true}}); err != nil {
		t.Errorf("a plain container: got %v", err)
	}
}
