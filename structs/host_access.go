package structs

import (
	"slices"
	"strings"
)

// HostAccess is one way in which a job reaches into its machines.
type HostAccess string

// The kinds of access that an entitlement may allow.
const (
	// AccessHostCommand is for a job with no image, and AccessHostUser for such a job that sets user.
	AccessHostCommand HostAccess = "host_command"
	AccessHostUser    HostAccess = "host_user"
	// AccessHostFiles is for mounts, and for images that are files on the machine.
	AccessHostFiles    HostAccess = "host_files"
	AccessHostPID      HostAccess = "host_pid"
	AccessCapabilities HostAccess = "capabilities"
	AccessDevices      HostAccess = "devices"
	AccessPrivileged   HostAccess = "privileged"
)

var hostAccesses = []struct {
	name HostAccess
	// field and what name the part of a job that needs it.
	field, what string
	needed      func(*TaskSpec) bool
}{
	{AccessHostUser, "user", "setting user with no image", func(s *TaskSpec) bool { return s.Image == "" && s.User != "" }},
	{AccessHostCommand, "command", "a command with no image", func(s *TaskSpec) bool { return s.Image == "" }},
	{AccessDelegate, "delegate", "delegate", func(s *TaskSpec) bool { return s.Delegate }},
	{AccessHostFiles, "container.mounts", "a mount, or an image that is a file,", func(s *TaskSpec) bool {
		return len(s.Container.Mounts) > 0 || slices.ContainsFunc(s.Images(), func(image PinnedImage) bool { return IsLocalImage(image.Name) })
	}},
	{AccessHostPID, "container.host_pid", "host_pid", func(s *TaskSpec) bool { return s.Container.HostPID }},
	{AccessCapabilities, "container.capabilities", "adding capabilities", func(s *TaskSpec) bool { return len(s.Container.Capabilities) > 0 }},
	{AccessDevices, "container.devices", "a device", func(s *TaskSpec) bool { return len(s.Container.Devices) > 0 }},
	{AccessPrivileged, "container.privileged", "privileged", func(s *TaskSpec) bool { return s.Container.Privileged }},
}

// allowed returns the access that its jobs may have when no admin submits them.
func (e *Entitlement) allowed() []HostAccess {
	switch {
	case e.Allow != nil:
		return *e.Allow
	case e.Name == DefaultEntitlement:
		return []HostAccess{AccessHostCommand, AccessDelegate}
	}
	return nil
}

// Permits refuses a task that reaches further into its machine than the entitlement allows.
func (e *Entitlement) Permits(spec *TaskSpec) error {
	for _, access := range hostAccesses {
		if access.needed(spec) && !slices.Contains(e.allowed(), access.name) {
			err := Errorf(CodeForbidden, "%s needs %q in the allow list of entitlement %s: an admin must add it there, or submit the job",
				access.what, access.name, e.Name)
			err.Field = access.field
			return err
		}
	}
	return nil
}

func (e *Entitlement) validateAllow(p *problems) {
	var names []string
	for _, access := range hostAccesses {
		names = append(names, string(access.name))
	}
	if !p.fits("allow", len(e.allowed()), len(names), "entries") {
		return
	}

	for _, access := range e.allowed() {
		if name := string(access); !slices.Contains(names, name) {
			p.invalid("allow", "has %s, not one of %s%s", quote(name), strings.Join(names, ", "), DidYouMean(name, names))
		}
	}
}
