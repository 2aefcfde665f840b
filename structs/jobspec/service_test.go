package jobspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/structs/jobspec"
)

func TestFilesVolumesAndSchedulesThatAreRefused(t *testing.T) {
	const host, image = "command = [\"x\"]\n", "image = \"app\"\n"
	for body, want := range map[string]string{
		host + `template "../x" { text = "a" }`:                                       "not the plain path",
		host + `template "a/../../x" { text = "a" }`:                                  "not the plain path",
		host + `template "/etc/x" { text = "a" }`:                                     "without an image",
		host + `secret_files = { "a/../../x" = "key" }`:                               "not the plain path",
		image + `template "/proc/x" { text = "a" }`:                                   "overlaps",
		image + "volume \"d\" { path = \"/d\" }\nsecret_files = { \"/d/k\" = \"k\" }": "overlaps",
		host + `template "x" { text = "{{port \"http\"}}" }`:                          "does not declare",
		host + `template "x" { text = "{{(api).Token}}" }`:                            "api_identity",
		host + `template "x" { text = "{{service \"a\"}}" }`:                          "default/a -> default/a",
		host + "template \"x\" {\ntext = \"a\"\nsignal = \"SIGTERM\"\n}":              `on_change = "roll"`,
		host + `secret_env = { A = "Hunter2!" }`:                                      "must name a secret",
		host + `registry_login = "hub"`:                                               "needs an image",
		host + `volume "d" { path = "/d" }`:                                           "$TWINE_VOLUME_D",
		host + "borrow = true\nvolume \"d\" {}":                                       "may be recalled",
		host + `schedule { cron = "@daily" }`:                                         "only to a batch job",
		host + "type = \"batch\"\nschedule { cron = \"0 0 30 2 *\" }":                 `"0 0 30 2 *", which can never fire`,
		host + "after = [\"b\"]\n}\njob \"b\" {\n" + host + `after = ["a"]`:           "default/a -> default/b -> default/a",
	} {
		_, err := jobspec.Parse("-", jobspec.Options{Stdin: strings.NewReader("job \"a\" {\n" + body + "\n}")})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Hunter2") {
			t.Errorf("%s\ngot %v, want %q", body, err, want)
		}
	}
}

func TestPowerDomainsAndModels(t *testing.T) {
	const source = `
power_domain "east/dc1" {
  limit      = "12kW"
  overcommit = 1.5
}
machine_type "gen5" { power_curve = ["60W", 160, "0.3kW"] }`
	result, err := jobspec.Parse("-", jobspec.Options{Stdin: strings.NewReader(source), Want: jobspec.PowerDomains})
	if err != nil || fmt.Sprint(result.PowerDomains, result.MachineTypes[0].PowerCurve) != "[{east/dc1 12kW 1.5}] [60W 160W 300W]" {
		t.Errorf("got %+v, %v", result, err)
	}
}
