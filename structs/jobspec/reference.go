package jobspec

import (
	"errors"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

// A reference, such as port.http, has no value until its task starts, so in an
// expression it is its name between two characters that Unicode reserves for such use.
const (
	referenceStart = "\uFDD0"
	referenceEnd   = "\uFDD1"
)

// lateScopes are what references start with.
var lateScopes = []string{"port", "host_port", "task", "volume"}

func referenceValue(reference string) cty.Value {
	return cty.StringVal(referenceStart + reference + referenceEnd)
}

// firstReference returns "" for a text that has none.
func firstReference(plain string) string {
	_, rest, _ := strings.Cut(plain, referenceStart)
	reference, _, _ := strings.Cut(rest, referenceEnd)
	return reference
}

// argument decodes text for a process into the form that structs.ExpandReferences reads.
func argument(value cty.Value) (string, error) {
	rest, err := primitive(value)

	var spec strings.Builder
	for err == nil {
		literal, reference, found := strings.Cut(rest, referenceStart)
		if !found && !strings.Contains(literal, referenceEnd) {
			return spec.String() + structs.EscapeReferences(literal), nil
		}

		reference, rest, found = strings.Cut(reference, referenceEnd)
		scope, name, _ := strings.Cut(reference, ".")
		if !found || !slices.Contains(lateScopes, scope) {
			return "", errors.New("${port.NAME} and its like have no value until the task starts, so they cannot be taken apart or changed")
		}
		err = structs.ValidateName(scope, name)
		spec.WriteString(structs.AppendReference(structs.EscapeReferences(literal), reference))
	}
	return "", err
}

func templateText(value cty.Value) (string, error) {
	plain, err := text(value)
	if err != nil && value.Type() == cty.String {
		err = errors.New(`${port.NAME} and its like do not work in a template; write {{port "NAME"}} or {{env "TWINE_IP"}}`)
	}
	return plain, err
}
