package command

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestAnExplanationSaysOnlyWhatTheServerAdvises(t *testing.T) {
	full := structs.Survey{Machines: 1, Obstacles: []structs.Obstacle{{Test: "quota", Machines: 1, Reason: "full"}}}
	for want, explanation := range map[string]structs.JobExplanation{
		"Note: it holds none.\n":          {Note: "it holds none"},
		"let a task run:\n  - raise it\n": {Survey: full, Remedies: []string{"raise it"}},
		"more than one:\n  - lower it\n":  {Survey: structs.Survey{Machines: 1, Fit: 1}, Gang: true, Remedies: []string{"lower it"}},
	} {
		var text strings.Builder
		if err := printWaiting(&console{out: &text}, explanation); err != nil || !strings.HasSuffix(text.String(), want) {
			t.Errorf("%v, and it does not end with %q:\n%s", err, want, &text)
		}
	}
}

func TestStatusShowsThePriorityInEffect(t *testing.T) {
	status := structs.JobStatus{LoweredPriority: new(20), Spec: structs.Job{}.WithDefaults()}
	if got := fmt.Sprint(jobFields(status, true, time.Time{})); !strings.Contains(got, "Priority 20, lowered from 50") {
		t.Error(got)
	}
}
