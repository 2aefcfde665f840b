package httpapi_test

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

const richEntitlements = `{"entitlements": [
	{"name": "web", "datacenters": ["dc1"], "buffer": "msb", "policy": "free_cpu", "idle_timeout": "0s",
	 "quotas": [{"region": "east", "type": "gen5", "machines": 0, "rru": 1.5, "cpu": 0.5, "memory": "1GiB", "gpu": 2.5}]},
	{"name": "team", "parent": "web"}],
	"machine_types": [{"name": "gen5", "rru": 1.5}], "overbook": true, "shrink": true}`

func TestApplyHandsOnDefaultsAndConfirmations(t *testing.T) {
	f := newFixture(t)
	var got structs.ApplyEntitlementsRequest
	f.Update(func(s *apitest.State) {
		s.Review = func(request structs.ApplyEntitlementsRequest) ([]string, error) {
			got = request
			return []string{"mind"}, nil
		}
	})

	answer := f.ok("POST /v1/entitlements", `{"entitlements": [{"name": "a", "quotas": [{"machines": 0}]}], "shrink": true}`)
	if answer.Body.String() != `{"entitlements":[{"name":"a","outcome":"created"}],"machine_types":[],"warnings":["mind"]}`+"\n" {
		t.Errorf("the answer is %s", answer.Body)
	}

	const want = `{"entitlements":[{"name":"a","quotas":[{"machines":0}],"max_priority":100,` +
		`"max_delay":"24h","idle_timeout":"25s","recall_deadline":"10m"}],"shrink":true}`
	if encoded, _ := json.Marshal(got); string(encoded) != want {
		t.Errorf("the backend got %s", encoded)
	}
}

func TestABadApplyIsRefusedWhole(t *testing.T) {
	second := func(fields string) string { return `{"entitlements": [{"name": "a"}, {` + fields + `}]}` }
	types := func(items string) string {
		return `{"entitlements": [{"name": "a"}], "machine_types": [` + items + `]}`
	}

	f := newFixture(t)
	for _, test := range []struct{ body, field, text string }{
		{``, "entitlements", "nothing in the request"},
		{`{"entitlements": [], "overbook": true}`, "entitlements", "nothing in the request"},
		{second(`"name": "a"`), "entitlements[1].name", `entitlement "a": it is in the request twice`},
		{second(``), "entitlements[1].name", "name is empty"},
		{second(`"name": "` + strings.Repeat("b", 1000) + `"`), "entitlements[1].name", "longer than 63"},
		{second(`"name": "b", "quotas": [{}]`), "entitlements[1].quotas[0]", `entitlement "b": quotas[0] counts nothing`},
		{second(`"name": "b", "policy": "free_cpu +"`), "entitlements[1].policy", `entitlement "b": policy: at character 10`},
		{second(`"name": "b", "quota": []`), "entitlements[1].quota", `did you mean "quotas"?`},
		{second(`"name": "b", "profile": "X"`), "entitlements[1].profile", "lower-case"},
		{second(`"name": "b", "quotas": [{"power": "1kVA"}]`), "entitlements[1].quotas[0].power", "W, kW or MW"},
		{second(`"name": "b", "quotas": [{"rru": -1}]`), "entitlements[1].quotas[0].rru", "negative"},
		{types(`{"name": "g"}`), "machine_types[0].rru", `machine type "g": rru is 0`},
		{types(`{"name": "g", "rru": 1}, {"name": "g", "rru": 2}`), "machine_types[1].name", "twice"},
	} {
		wantError(t, f.do("POST /v1/entitlements", test.body), structs.CodeInvalid, test.field, test.text)
	}

	tooMany := types(strings.Repeat(`{},`, structs.MaxMachineTypes) + `{}`)
	wantError(t, f.do("POST /v1/entitlements", tooMany), structs.CodeTooLarge, "machine_types", "limit is 1000")
	tooMany = `{"entitlements": [` + strings.Repeat(`{},`, structs.MaxEntitlements) + `{}]}`
	wantError(t, f.do("POST /v1/entitlements", tooMany), structs.CodeTooLarge, "entitlements", "10000")

	wantError(t, f.do("GET /v1/entitlements/A", ""), structs.CodeInvalid, "", `try "a"`)
	wantError(t, f.do("DELETE /v1/entitlements/A", ""), structs.CodeInvalid, "", `try "a"`)
	if keys := f.keys(); len(keys) > 0 {
		t.Errorf("%d writes reached the backend", len(keys))
	}
}

func TestEntitlementsComeInPagesWithNoNullList(t *testing.T) {
	f := newFixture(t)
	for _, line := range []string{"GET /v1/entitlements", "GET /v1/machine-types"} {
		if body := f.ok(line, "").Body.String(); body != "[]\n" {
			t.Errorf("%s: %s", line, body)
		}
	}
	f.ok("POST /v1/entitlements", richEntitlements)

	first := f.ok("GET /v1/entitlements?limit=1", "")
	second := f.ok("GET /v1/entitlements?page="+first.Header().Get(api.HeaderNextPage), "")
	for name, answer := range map[string]*httptest.ResponseRecorder{"team": first, "web": second} {
		if body := answer.Body.String(); strings.Count(body, `"name"`) != 1 || !strings.Contains(body, `"name":"`+name) {
			t.Errorf("the page of %s is %s", name, body)
		}
	}
	if bodies := first.Body.String() + f.ok("GET /v1/entitlements/team", "").Body.String(); strings.Contains(bodies, "null") {
		t.Errorf("got %s", bodies)
	}
}

func TestReadsOfEntitlementsBlockUntilAnApply(t *testing.T) {
	for _, path := range []string{"/v1/entitlements", "/v1/entitlements/web", "/v1/machine-types"} {
		f := newFixture(t)
		f.ok("POST /v1/entitlements", `{"entitlements": [{"name": "web"}]}`)
		cursor := f.ok("GET "+path, "").Header().Get(api.HeaderCursor)

		answered := make(chan *httptest.ResponseRecorder)
		go func() { answered <- f.do("GET "+path+"?cursor="+cursor, "") }()
		f.AwaitWatchers(t, 1)
		f.ok("POST /v1/entitlements", richEntitlements)

		if body := (<-answered).Body.String(); !strings.Contains(body, `"rru":1.5`) {
			t.Errorf("%s: %s", path, body)
		}
	}
}
