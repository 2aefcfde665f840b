package jobspec

import (
	"strings"
	"testing"
)

func TestBadInterferenceAndExclusiveCoresAreRefused(t *testing.T) {
	for lines, want := range map[string]string{
		`interference { heavy_on = ["dsk"] }`:          `heavy_on[0] is "dsk", not one of cpu, memory_bandwidth, disk, network`,
		`interference { heavy_on = ["disk", "disk"] }`: "is listed already",
		`interference { heavy_on = "disk" }`:           "a list is needed",
		`interference { latency_sensitive = "very" }`:  "is not true or false",
		"type = \"system\"\ninterference {}":           "interference does not apply to a system job",

		"resources { exclusive = true }":              "needs a whole number for resources.cpu, which is 0.1",
		"resources {\ncpu = 1.5\nexclusive = true\n}": "needs a whole number for resources.cpu, which is 1.5",

		"type = \"system\"\nscope = \"fleet\"\nresources {\ncpu = 1\nexclusive = true\n}": "does not apply to a fleet job",
	} {
		if _, err := parseText(inJob(lines), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", lines, err, want)
		}
	}
}
