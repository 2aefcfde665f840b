package httpapi_test

import (
	"strings"
	"testing"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

// as makes the fixture call with a token of the role and scope.
func (f *fixture) as(role structs.Role, scope ...string) *fixture {
	f.secret = "some-secret"
	f.Update(func(s *apitest.State) { s.Tokens[f.secret] = structs.Identity{Token: "some", Role: role, Scope: scope} })
	return f
}

func TestATokenOfAnotherEntitlementCannotNameThisOneInABodyOrQuery(t *testing.T) {
	f := newFixture(t).as(structs.RoleOperator, "other")
	wantError(t, f.do("POST /v1/jobs", webJob), structs.CodeForbidden, "jobs[0].entitlement", "reaches only entitlement other")
	wantError(t, f.do("POST /v1/jobs/plan", webJob), structs.CodeForbidden, "jobs[0].entitlement", "reaches only entitlement other")
	wantError(t, f.do("POST /v1/jobs/other/web/move", `{"to": "default"}`), structs.CodeForbidden, "", `not "default"`)
	wantError(t, f.do("GET /v1/jobs?entitlement=default", ""), structs.CodeForbidden, "", `not "default"`)
	wantError(t, f.do("GET /v1/jobs/default/web", ""), structs.CodeForbidden, "", "write other/NAME, or set TWINE_ENTITLEMENT=other")
	wantError(t, f.do("GET /v1/services?entitlement=default", ""), structs.CodeForbidden, "", `not "default"`)
	wantError(t, f.do("GET /v1/events?entitlement=default", ""), structs.CodeForbidden, "", `not "default"`)
}

func TestNoJobGivesItsSubmitterMoreThanItsRole(t *testing.T) {
	for fields, field := range map[string]string{
		`"type": "system", "scope": "fleet"`:   "scope",
		`"api_identity": {"role": "operator"}`: "api_identity.role",
	} {
		newFixture(t).ok("POST /v1/jobs", job(fields))
		wantError(t, newFixture(t).as(structs.RoleDeployer).do("POST /v1/jobs", job(fields)), structs.CodeForbidden, "jobs[0]."+field, "may")
	}

	newFixture(t).as(structs.RoleDeployer).ok("POST /v1/jobs", job(`"api_identity": {"role": "deployer"}`))
	wantError(t, newFixture(t).do("POST /v1/jobs", job(`"api_identity": {"role": "admin"}`)),
		structs.CodeInvalid, "jobs[0].api_identity.role", `not one of viewer, deployer, operator`)
}

func TestAScopedTokenIsNotToldWhoWaitsForAStop(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", webJob)
	f.Update(func(s *apitest.State) {
		s.Jobs[web].Tasks[0].Operation = &structs.Operation{For: "rival/batch"}
		s.Jobs[web].Tasks[1].Operation = &structs.Operation{For: "default/urgent"}
	})

	body := f.as(structs.RoleViewer, "default").ok("GET /v1/jobs/default/web", "").Body.String()
	if strings.Contains(body, "rival") || !strings.Contains(body, "default/urgent") {
		t.Errorf("a scoped token got %s", body)
	}
	if body := f.as(structs.RoleViewer).ok("GET /v1/jobs/default/web", "").Body.String(); !strings.Contains(body, "rival/batch") {
		t.Errorf("a token with no scope got %s", body)
	}
}

func TestAScopedTokenIsToldWhichWindowStopsItsTask(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", webJob)
	f.Update(func(s *apitest.State) {
		s.Jobs[web].Tasks[0].Operation = &structs.Operation{Cause: structs.CauseMaintenance, For: "mw-3"}
	})

	if body := f.as(structs.RoleViewer, "default").ok("GET /v1/jobs/default/web", "").Body.String(); !strings.Contains(body, "mw-3") {
		t.Errorf("a scoped token got %s", body)
	}
}
