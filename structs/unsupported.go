package structs

// Unsupported returns the refusal of a field, block or flag that this version does not have.
func Unsupported(name string) error {
	err := Errorf(CodeInvalid, "%s is not supported by this version of Twine", quote(name))
	err.Field = name
	return err
}

// UnknownField returns the refusal of a name that is none of the known fields
// at its place in a job, with the nearest known name.
func UnknownField(name string, known []string) error {
	err := Errorf(CodeInvalid, "unknown field %s%s", quote(name), DidYouMean(name, known))
	err.Field = name
	return err
}
