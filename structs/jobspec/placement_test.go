package jobspec

import (
	"strings"
	"testing"
)

func TestBadPlacementRulesAreRefusedWhereTheyAre(t *testing.T) {
	for rules, want := range map[string]string{
		"require = [\n\"root\",\n  \"cpu > 2 && rak == 'a'\"]": `:5:3: job "web": require[1]: at character 12 of`,
		`require = "root"`:                                       ":3:1: job \"web\": require: a list is needed",
		`prefer = { "type ==" = 5 }`:                             `:3:1: job "web": prefer: at character 7 of "type =="`,
		`prefer = { "root" = 101 }`:                              "it must be from -100 to 100",
		`spread { max_per = 1 }`:                                 "spread[0].by must be region,",
		"spread { by = \"dc\" }\nspread { by = \"datacenter\" }": `:4:10: job "web": spread[1].by is "datacenter", as in an earlier`,
		`near "web" {}`:                                          "names the job itself",
		`near "db" { required = "yes" }`:                         "is not true or false",
		"apart \"db\" {\nrequired = true\nweight = 3\n}":         "means nothing with required",
		"type = \"system\"\nspread { by = \"rack\" }":            "spread does not apply to a system job",
	} {
		_, err := parseText("job \"web\" {\ncommand = [\"x\"]\n"+rules+"\n}", Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", rules, err, want)
		}
	}
}

func TestALabelThatLooksLikeALevelIsPointedOut(t *testing.T) {
	for by, warns := range map[string]bool{"rak": true, "rack": false, "zone": false, "labels.rak": false} {
		result, err := parseText("job \"web\" {\ncommand = [\"x\"]\nspread { by = \""+by+"\" }\n}", Options{})
		if err != nil || strings.Contains(strings.Join(result.Warnings, ""), "is taken as a label") != warns {
			t.Errorf("%s: got %v, %v", by, result.Warnings, err)
		}
	}
}
