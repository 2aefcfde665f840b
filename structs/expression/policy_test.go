package expression

import (
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func TestAPolicyIsANameOrACost(t *testing.T) {
	for text, isCost := range map[string]bool{"": false, "default": false, "pack": false, "spread": false, "tasks": true, "-free_cpu": true} {
		if program, err := Policy(text); err != nil || (program != nil) != isCost {
			t.Errorf("%q: got %v, %v", text, program, err)
		}
	}
}

func TestABadPolicyIsAProblemOfItsEntitlement(t *testing.T) {
	for text, want := range map[string]string{
		"Pack":                             `did you mean "pack"?`,
		"1 + fre_cpu":                      "at character 5",
		"cpu > 1":                          "it must give a number",
		" ":                                "empty",
		strings.Repeat("1+", 2000) + "cpu": "the limit is 2048",
	} {
		problems := EntitlementProblems(&structs.Entitlement{Name: "a", Policy: text})
		if len(problems) != 1 || problems[0].Field != "policy" || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%.20q: got %v", text, problems)
		}
	}
}
