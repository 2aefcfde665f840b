package structs

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	namePattern     = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$`)
	hostNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	notInName       = regexp.MustCompile(`[^a-z0-9_-]+`)
)

// ValidateName checks the name of a job, an entitlement or a port; kind says
// which. A name serves as a DNS label and as a part of a path. DNS ignores
// case, so capitals would let two names collide.
func ValidateName(kind, name string) error {
	switch {
	case name == "":
		return invalid("the %s name is empty", kind)
	case len(name) > MaxNameLength:
		return invalid("%s name %s is longer than %d characters", kind, quote(name), MaxNameLength)
	case namePattern.MatchString(name):
		return nil
	}

	hint := ""
	if usable := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-_"); usable != "" {
		hint = "; try " + quote(usable)
	}
	return invalid(`%s name %s must be lower-case letters and digits, with "-" or "_" only between them%s`,
		kind, quote(name), hint)
}

// ValidateMemberName checks the name of a machine or a server; kind says which.
// Any host name passes.
func ValidateMemberName(kind, name string) error {
	return validateHostName(kind, name, MaxMemberNameLength)
}

func validateHostName(kind, name string, maxLength int) error {
	switch {
	case name == "":
		return invalid("the %s name is empty", kind)
	case len(name) > maxLength:
		return invalid("%s name %s is longer than %d characters", kind, quote(name), maxLength)
	case !hostNamePattern.MatchString(name):
		return invalid(`%s name %s must be letters, digits, ".", "-" and "_", and start with a letter or digit`,
			kind, quote(name))
	}
	return nil
}

// ParseJobID reads "ENTITLEMENT/NAME", or a bare "NAME" in defaultEntitlement.
// If that is empty, DefaultEntitlement takes its place.
func ParseJobID(text, defaultEntitlement string) (JobID, error) {
	id := JobID{Entitlement: cmp.Or(defaultEntitlement, DefaultEntitlement), Name: text}
	if entitlement, name, found := strings.Cut(text, "/"); found {
		id = JobID{Entitlement: entitlement, Name: name}
	}

	if strings.Contains(id.Name, "/") {
		return JobID{}, invalid("%s is not a job; write NAME or ENTITLEMENT/NAME", quote(text))
	}
	if err := cmp.Or(ValidateName("entitlement", id.Entitlement), ValidateName("job", id.Name)); err != nil {
		return JobID{}, err
	}
	return id, nil
}
