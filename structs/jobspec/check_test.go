package jobspec

import (
	"fmt"
	"strings"
	"testing"
)

func TestSlowStartsAndStopDelaysAreChecked(t *testing.T) {
	const check = "check {\ncommand = [\"up\"]\n%s\n}"
	for fields, want := range map[string]string{
		`stop_delay = "0s"`:                      "",
		`stop_delay = "2h"`:                      "stop_delay is 2h",
		`shutdown_delay = "5s"`:                  "use stop_delay",
		fmt.Sprintf(check, `start_grace = "1m"`): "needs restart_after",
		fmt.Sprintf(check, "start_grace = \"10m\"\nrestart_after = \"1s\""): "",
		fmt.Sprintf(check, "start_grace = \"11m\"\nrestart_after = \"1s\""): ":5:1: job \"web\": start_grace is 11m, but a rollout",
	} {
		result, err := Parse("-", Options{Stdin: strings.NewReader("job \"web\" {\ncommand = [\"web\"]\n" + fields + "\n}")})
		got := strings.Join(result.Warnings, "")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}
