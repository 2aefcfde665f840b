package httpapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestEveryWriteAndEveryRefusalIsRecordedOnce(t *testing.T) {
	changesNothing := []string{"planJobs", "parseJobs", "postPowerReadings", "renewScheduler", "submitItems", "cancelItems"}
	for _, row := range httpapi.Rows() {
		f := newFixture(t)
		f.do(lineOf(row), "")
		if got := f.Trail.Entries(); row.Method != http.MethodGet && !slices.Contains(changesNothing, row.Name) {
			if len(got) != 1 || got[0].Action != row.Name {
				t.Errorf("%s left %+v", row.Name, got)
			}
		} else if row.Access != "admin" && len(got) > 0 {
			t.Errorf("%s, which changes nothing, left %+v", row.Name, got)
		}

		f = newFixture(t)
		f.secret = "wrong"
		f.do(lineOf(row), "")
		if got := f.Trail.Entries(); row.Access != "public" && (len(got) != 1 || got[0].Outcome != "unauthenticated") {
			t.Errorf("a refusal of %s left %+v", row.Name, got)
		}
	}
}

func TestAnEntrySaysWhoDidWhatAndQuotesNoValue(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", job(`"env": {"PASSWORD": "hunter2"}`))
	f.do("POST /v1/jobs", job(`"stop_timeout": "hunter2"`))
	f.ok("POST /v1/jobs/default/web/scale", `{"count": 4}`)
	f.ok("PUT /v1/secrets/default/db", `{"value": "hunter2"}`)
	f.do("PUT /v1/oidc", `{"issuer": "https://me:hunter2@id.example.com"}`)
	f.ok("POST /ui/sign-in", `{"id_token": "hunter2"}`)
	f.secret = apitest.ViewerSecret
	f.do("PUT /v1/secrets/default/db", `{"value": "hunter2"}`)

	var got []string
	for _, entry := range f.Trail.Entries() {
		got = append(got, fmt.Sprint(entry.Token, " ", entry.From, " ", entry.Action, " ", entry.Targets, " ", entry.Outcome))
	}
	want := []string{
		"founder 192.0.2.1 submitJobs [default/web] ok", "founder 192.0.2.1 submitJobs [] invalid", "founder 192.0.2.1 scaleJob [default/web] ok",
		"founder 192.0.2.1 putSecret [default/db] ok", "founder 192.0.2.1 putOIDC [] invalid", "someone#1 192.0.2.1 signIn [] ok",
		"guest 192.0.2.1 putSecret [default/db] forbidden",
	}
	all := fmt.Sprint(f.Trail.Entries())
	if !slices.Equal(got, want) || strings.Contains(all, "hunter2") || !strings.Contains(all, `{"count":4}`) {
		t.Errorf("got\n%s\nfrom %s", strings.Join(got, "\n"), all)
	}
}

func TestRefusalsCannotFlushTheLogOrHideAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for i := range 1000 {
			f.secret = fmt.Sprint("wrong", i)
			f.do("GET /v1/jobs", "")
		}
		time.Sleep(10 * time.Second)
		f.do("GET /v1/jobs", "")
		f.secret = apitest.ViewerSecret
		f.do("POST /v1/jobs", webJob)

		if got := f.Trail.Entries(); len(got) != 52 || got[50].Omitted != 950 || got[51].Token != "guest" {
			t.Errorf("%d entries end in %+v", len(got), got[len(got)-2:])
		}
	})
}

func TestAFilterOfTheAuditLogMustBeAbleToMatch(t *testing.T) {
	f := newFixture(t)
	f.ok("GET /v1/audit?action=scaleJob&outcome=forbidden&since=2030-01-05T10:00:00Z", "")
	wantError(t, f.do("GET /v1/audit?action=scalejob", ""), structs.CodeInvalid, "action", `did you mean "scaleJob"`)
	wantError(t, f.do("GET /v1/audit?outcome=denied", ""), structs.CodeInvalid, "outcome", "there is no outcome")
	wantError(t, f.do("GET /v1/audit?until=yesterday", ""), structs.CodeInvalid, "until", "a time such as")
}
