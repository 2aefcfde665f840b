package structs

import "slices"

// UnsupportedFields are the names, at any depth of a job or an entitlement, that are
// reserved for features which this version does not have.
var UnsupportedFields = []string{"autoscale"}

// Unsupported returns the refusal of a field, block or flag that this version does not have.
func Unsupported(name string) error {
	err := Errorf(CodeInvalid, "%s is not supported by this version of Twine", quote(name))
	err.Field = name
	return err
}

// UnknownField returns the refusal of a name that is none of the known fields
// at its place in a job: as unsupported, or with the nearest known name.
func UnknownField(name string, known []string) error {
	if slices.Contains(UnsupportedFields, name) {
		return Unsupported(name)
	}

	err := Errorf(CodeInvalid, "unknown field %s%s", quote(name), DidYouMean(name, known))
	err.Field = name
	return err
}
