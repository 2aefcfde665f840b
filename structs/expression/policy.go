package expression

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/twine/twine/structs"
)

// The policies that have a name.
const (
	PolicyDefault = "default"
	PolicyPack    = "pack"
	PolicySpread  = "spread"
)

var (
	policyNames = []string{PolicyDefault, PolicyPack, PolicySpread}
	oneWord     = regexp.MustCompile(`^[\w-]+$`)
)

// Policy checks the text of a policy. It returns the Cost that the text is, or nil if it is a name or empty.
func Policy(text string) (*Program, error) {
	if text == "" || slices.Contains(policyNames, text) {
		return nil, nil
	}

	program, err := Cost(text)
	switch {
	case err == nil:
		return program, nil
	case oneWord.MatchString(text):
		return nil, structs.Errorf(structs.CodeInvalid, "policy %.64q is not default, pack, spread or a cost expression%s",
			text, structs.DidYouMean(text, policyNames))
	}
	return nil, fmt.Errorf("policy: %w", err)
}

// EntitlementProblems are the entitlement's own Problems, and then what is wrong with its policy.
func EntitlementProblems(entitlement *structs.Entitlement) []*structs.Error {
	problems := entitlement.Problems()
	if _, err := Policy(entitlement.Policy); err != nil {
		problems = append(problems, &structs.Error{Code: structs.CodeOf(err), Field: "policy", Message: err.Error()})
	}
	return problems
}
