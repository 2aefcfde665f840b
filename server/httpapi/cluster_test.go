package httpapi_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestHealthAnswersHeadWithNoToken(t *testing.T) {
	f := newFixture(t)
	f.secret = ""
	f.ok("HEAD /v1/health", "")

	if response := f.do("HEAD /v1/jobs", ""); response.Code != http.StatusUnauthorized {
		t.Errorf("another route answers %d", response.Code)
	}
}

func TestServersAreListedByName(t *testing.T) {
	f := newFixture(t)
	f.Update(func(s *apitest.State) { s.Servers = []structs.Server{{Name: "s2"}, {Name: "s0"}, {Name: "s1"}} })

	if body := f.ok("GET /v1/servers", "").Body; !regexp.MustCompile(`(?s)"s0".*"s1".*"s2"`).Match(body.Bytes()) {
		t.Errorf("got %s", body)
	}
}
