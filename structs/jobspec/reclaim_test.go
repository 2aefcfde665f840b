package jobspec

import (
	"strings"
	"testing"
)

func TestWhatAnOpportunisticJobCannotHaveIsRefused(t *testing.T) {
	for lines, want := range map[string]string{
		`type = "system"`:                           `cannot go with type = "system"`,
		"borrow = true":                             "cannot go with borrow",
		"gang = true":                               "cannot go with gang",
		`lease = "30s"`:                             "cannot go with a lease",
		`volume "data" {}`:                          "cannot go with a volume",
		`port "http" { static = 80 }`:               "cannot go with a static port",
		"resources { gpu = 1 }":                     "only cpu and memory are reclaimed",
		"resources {\ncpu = 1\nexclusive = true\n}": "only cpu and memory are reclaimed",
	} {
		if _, err := parseText(inJob("opportunistic = true\n"+lines), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", lines, err, want)
		}
	}
}

func TestABadReclaimBlockIsRefused(t *testing.T) {
	for lines, want := range map[string]string{
		"reclaim { margin = 1.5 }":        "give a share from 0 to 0.9",
		`reclaim { margin = "NaN" }`:      "is not a number",
		`reclaim { observe = "48h" }`:     "observe",
		"parent = \"search\"\nreclaim {}": "does not apply to a child",
	} {
		if _, err := parseText("entitlement \"team\" {\n"+lines+"\n}", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", lines, err, want)
		}
	}
}
