package httpapi_test

import (
	"testing"

	"github.com/twine/twine/structs"
)

func TestAnAbsurdCountIsRefusedOnEveryRouteThatTakesOne(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", webJob)
	writes := len(f.keys())

	const count = `"count": 2000000000`
	wantError(t, f.do("POST /v1/jobs", job(count)), structs.CodeTooLarge, "jobs[0].count", "at most")
	wantError(t, f.do("POST /v1/jobs/plan", job(count)), structs.CodeTooLarge, "jobs[0].count", "at most")
	wantError(t, f.do("POST /v1/jobs/default/web/scale", "{"+count+"}"), structs.CodeTooLarge, "count", "at most")
	if len(f.keys()) != writes {
		t.Error("one of them reached the log")
	}
}
