package structs_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func controlled(t *testing.T, control string) structs.Job {
	var job structs.Job
	if err := json.Unmarshal([]byte(`{"name": "db", "command": ["db"], "task_control": {`+control+`}}`), &job); err != nil {
		t.Fatal(err)
	}
	return job.WithDefaults()
}

func TestOnlyACommandKeepsTheDefaultBudget(t *testing.T) {
	for control, want := range map[string]int{`"command": ["x"]`: 1, `"url": "https://c/x"`: 0, `"job": "c", "port": "http"`: 0} {
		job := controlled(t, control)
		if err := job.Validate(); err != nil || job.Disruption.MaxUnavailable.Number != want {
			t.Errorf("%s: got %+v, %v", control, job.Disruption, err)
		}
	}
}

func TestTaskControlRefusals(t *testing.T) {
	for control, want := range map[string]string{
		``:                                     "exactly one of",
		`"url": "http://c", "job": "c"`:        "exactly one of",
		`"url": "c:8080"`:                      "not an http or https URL",
		`"url": "http://me:secret@c"`:          "has a user or a password",
		`"url": "http://c", "port": "http"`:    "go only with job",
		`"job": "c"`:                           "port is missing",
		`"job": "db", "port": "http"`:          "names the job itself",
		`"job": "c", "port": "p", "path": "x"`: `starts with "/"`,
		`"command": ["${port.admin}"]`:         "admin",
		`"command": ["x"], "timeout": "1h"`:    "timeout",
		`"command": ["x"], "on_deadline": "y"`: `not one of force, alert`,
	} {
		job := controlled(t, control)
		if err := job.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", control, err, want)
		}
	}
}
