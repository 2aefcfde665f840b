package structs

// UnknownField returns the refusal of a name that is none of the known fields
// at its place in a job, with the nearest known name.
func UnknownField(name string, known []string) error {
	err := Errorf(CodeInvalid, "unknown field %s%s", quote(name), DidYouMean(name, known))
	err.Field = name
	return err
}
