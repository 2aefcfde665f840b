package httpapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

const webJob = `{"jobs": [{"name": "web", "count": 3, "command": ["/bin/web"]}]}`

var web = structs.JobID{Entitlement: "default", Name: "web"}

// fixture calls a handler with no network between.
type fixture struct {
	*apitest.Server

	t       *testing.T
	handler http.Handler
	secret  string
}

func newFixture(t *testing.T) *fixture {
	server := &apitest.Server{Backend: apitest.NewBackend(), Name: "s0"}
	return &fixture{Server: server, t: t, handler: httpapi.New(server.HandlerConfig()), secret: apitest.AdminSecret}
}

// request takes a line such as "GET /v1/jobs".
func (f *fixture) request(line string, body io.Reader) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	request := httptest.NewRequestWithContext(f.t.Context(), method, target, body)
	if f.secret != "" {
		request.Header.Set("Authorization", "Bearer "+f.secret)
	}
	return request
}

func (f *fixture) serve(request *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	f.handler.ServeHTTP(recorder, request)
	return recorder
}

func (f *fixture) do(line, body string) *httptest.ResponseRecorder {
	return f.serve(f.request(line, strings.NewReader(body)))
}

func (f *fixture) ok(line, body string) *httptest.ResponseRecorder {
	f.t.Helper()

	response := f.do(line, body)
	if response.Code != http.StatusOK {
		f.t.Fatalf("%s: %d %s", line, response.Code, response.Body)
	}
	return response
}

func (f *fixture) keys() []string {
	return apitest.Look(f.Backend, func(s *apitest.State) []string { return s.Keys })
}

func wantError(t *testing.T, response *httptest.ResponseRecorder, code structs.Code, field, text string) {
	t.Helper()

	var body struct{ Error structs.Error }
	if err := json.Unmarshal(response.Body.Bytes(), &body); err != nil {
		t.Fatalf("%d %.200q is no error: %v", response.Code, response.Body, err)
	}
	if got := body.Error; got.Code != code || got.Field != field || !strings.Contains(got.Message, text) {
		t.Errorf("got %#v, want code %q, field %q and the text %q", got, code, field, text)
	}
	if response.Code != httpapi.StatusOfCode[code] || len(body.Error.Message) > 300 {
		t.Errorf("status %d and a message of %d bytes for %s", response.Code, len(body.Error.Message), code)
	}
}

func lineOf(row httpapi.Row) string {
	values := strings.NewReplacer("{entitlement}", "default", "{name}", "web", "{id}", "mw-1", "{kind}", "ca", "{metric}", "backlog",
		"{item}", "1", "{batch}", "b")
	return row.Method + " " + values.Replace(row.Path)
}

func TestUnknownRoutesAndMethodsAreJSONErrors(t *testing.T) {
	f := newFixture(t)
	for _, line := range []string{"GET /", "GET /v1/job?x=1", "GET /v1//jobs", "POST /v1/jobs/default%2Fweb/stop/x"} {
		wantError(t, f.do(line, ""), structs.CodeNotFound, "", "there is no route")
	}

	response := f.do("PUT /v1/jobs", "")
	wantError(t, response, structs.CodeMethodNotAllowed, "", "takes GET or POST")
	if allow := response.Header().Get("Allow"); allow != "GET, POST" {
		t.Errorf("Allow is %q", allow)
	}
	wantError(t, f.do("GET /v1/jobs/default/web%2Flogs", ""), structs.CodeInvalid, "", "job name")

	f.secret = ""
	wantError(t, f.do("GET /v1/job", ""), structs.CodeUnauthenticated, "", "Authorization: Bearer")
}

func TestBackendErrorsKeepOrGetACode(t *testing.T) {
	for cause, code := range map[error]structs.Code{
		fmt.Errorf("scale: %w", structs.Errorf(structs.CodeConflict, "busy")): structs.CodeConflict,
		fmt.Errorf("apply: %w", context.DeadlineExceeded):                     structs.CodeUnavailable,
		context.Canceled:   structs.CodeUnavailable,
		errors.New("disk"): structs.CodeInternal,
	} {
		f := newFixture(t)
		f.Update(func(s *apitest.State) { s.Refusals = []error{cause} })
		wantError(t, f.do("POST /v1/jobs", webJob), code, "", "")
	}

	f := newFixture(t)
	f.Update(func(s *apitest.State) { s.Settle = func(*structs.JobStatus) { panic("bug") } })
	wantError(t, f.do("POST /v1/jobs", webJob), structs.CodeInternal, "", "its log has the cause")
}

func TestWritesGetAnIdempotencyKey(t *testing.T) {
	f := newFixture(t)
	withKey := func(key string) *httptest.ResponseRecorder {
		request := f.request("POST /v1/operator/resume", nil)
		request.Header.Set(api.HeaderIdempotencyKey, key)
		return f.serve(request)
	}

	withKey("mine")
	withKey("")
	withKey("")
	wantError(t, withKey(strings.Repeat("k", 129)), structs.CodeInvalid, api.HeaderIdempotencyKey, "128")

	if keys := f.keys(); len(keys) != 3 || keys[0] != "mine" || keys[1] == "" || keys[1] == keys[2] {
		t.Errorf("the backend got %q", keys)
	}
}

func TestWithoutALeaderReadsAreStaleAndHealthFails(t *testing.T) {
	f := newFixture(t)
	if f.ok("GET /v1/jobs", "").Header().Get(api.HeaderStale) != "" {
		t.Error("a fresh answer is marked stale")
	}
	f.ok("GET /v1/health", "")

	f.Stale.Store(true)
	for _, line := range []string{"GET /v1/jobs", "GET /v1/events", "GET /v1/jobs/default/missing"} {
		if f.do(line, "").Header().Get(api.HeaderStale) != "true" {
			t.Errorf("%s is not marked stale", line)
		}
	}
	if response := f.do("GET /v1/health", ""); response.Code != 503 || response.Body.String() != "{\"ok\":false}\n" {
		t.Errorf("health is %d %s", response.Code, response.Body)
	}
}

func TestServersHeaderIsBoundedAndPrefersTheLiving(t *testing.T) {
	f := newFixture(t)
	f.Update(func(s *apitest.State) {
		for i := range 30 {
			s.Servers = append(s.Servers, structs.Server{Address: fmt.Sprint("10.0.0.", i)})
		}
		s.Servers = append(s.Servers, structs.Server{Address: "fd00::1", Up: true})
	})

	listed := strings.Split(f.do("GET /nowhere", "").Header().Get(api.HeaderServers), ",")
	if len(listed) != api.MaxServers || listed[0] != "https://[fd00::1]:7646" {
		t.Errorf("the header lists %q", listed)
	}
}

func TestMetricsCountRequestsBesideTheServersOwn(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "twine_own"}))

	f := newFixture(t)
	config := f.HandlerConfig()
	config.Gatherer = registry
	f.handler = httpapi.New(config)

	f.do("GET /v1/jobs/default/a", "")
	f.do("GET /v1/jobs/default/b", "")
	f.do("GET /made-up", "")

	body := f.ok("GET /v1/metrics", "").Body.String()
	for _, want := range []string{
		"twine_own 0",
		`twine_api_requests_total{code="404",route="getJobStatus"} 2`,
		`twine_api_requests_total{code="404",route="unknown"} 1`,
	} {
		if !strings.Contains(body, want) {
			t.Errorf("no %q in\n%s", want, body)
		}
	}
}

// gapped finds a gap at every look until it has been synced so often.
type gapped struct {
	*apitest.Server

	syncsToGo int
	proven    bool
	gaps      uint64
}

func (g *gapped) Sync(context.Context, string, string) []string {
	g.syncsToGo--
	return nil
}

func (g *gapped) Gaps(string) (found, proven uint64) {
	if g.syncsToGo > 0 {
		g.gaps++
	}
	if g.proven {
		return g.gaps, g.gaps
	}
	return g.gaps, 0
}

func TestAReadThatFallsBetweenTwoShardsIsMadeAgainOrMarkedStale(t *testing.T) {
	for name, test := range map[string]struct {
		cluster   gapped
		wantSyncs int
		wantStale bool
	}{
		"no gap":            {gapped{syncsToGo: 1}, 1, false},
		"one that closes":   {gapped{syncsToGo: 3, proven: true}, 3, false},
		"one that stays":    {gapped{syncsToGo: 100, proven: true}, 4, true},
		"a new entitlement": {gapped{syncsToGo: 100}, 2, false},
	} {
		f, cluster := newFixture(t), test.cluster
		config := f.HandlerConfig()
		cluster.Server, config.Cluster = f.Server, &cluster
		f.handler = httpapi.New(config)

		stale := f.ok("GET /v1/jobs", "").Header().Get(api.HeaderStale) != ""
		if syncs := test.cluster.syncsToGo - cluster.syncsToGo; stale != test.wantStale || syncs != test.wantSyncs {
			t.Errorf("%s: stale is %t after %d syncs", name, stale, syncs)
		}
	}
}
