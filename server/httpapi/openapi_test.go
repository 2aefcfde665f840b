package httpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

const richJobs = `{"jobs": [
	{"name": "web", "count": 2, "command": ["/bin/web"], "env": {"A": "b"}, "stop_timeout": "1m30s",
	 "resources": {"cpu": 0.25, "memory": "256MiB"}, "ports": [{"name": "http"}],
	 "checks": [{"port": "http", "path": "/"}], "disruption": {"max_unavailable": "10%"}},
	{"name": "once", "type": "batch", "command": ["/bin/true"], "resources": {"memory": 268435456}}]}`

func loadDocument(t *testing.T, f *fixture) *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromData(f.ok("GET /v1/openapi.json", "").Body.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}

	// The document leaves room for new fields. Here a field that it lacks is a fault.
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	return document
}

func conforms(content *openapi3.MediaType, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return content.Schema.Value.VisitJSON(value)
}

func populate(f *fixture) {
	f.ok("POST /v1/jobs", richJobs)
	f.ok("POST /v1/entitlements", richEntitlements)
	f.Update(func(s *apitest.State) {
		s.Servers = []structs.Server{{Name: "web"}}
		s.Machines = []structs.MachineStatus{{MachineSummary: structs.MachineSummary{
			Name: "web", Capacity: structs.Resources{CPU: 1500, Memory: structs.GiB},
		}}}
		s.Profiles = []structs.ProfileStatus{{ProfileSummary: structs.ProfileSummary{Name: "web"}}} // Its lists are nil, and must not be null.
		s.Windows = []structs.Window{{Outage: structs.Outage{ID: "mw-1"}}}
		s.Logs = []structs.LogLine{{Text: "hello", Time: time.Now(), Run: structs.RunID{Placement: 1}}}
		s.AddEvent(structs.Event{Type: "task.failed", Index: new(0)})
		s.StreamError = structs.Errorf(structs.CodeConflict, "the end")

		s.Jobs[web].Tasks[1] = structs.TaskStatus{
			Index: 1, LastExit: &structs.Exit{Cause: structs.ExitLost}, Operation: &structs.Operation{ID: "op-1"},
		}
	})
}

func TestRealRequestsAndAnswersMatchTheDocument(t *testing.T) {
	bodies := map[string]string{
		"submitJobs": richJobs, "planJobs": richJobs, "scaleJob": `{"count": 4}`, "restartJob": `{"indexes": [1]}`,
		"forceJob":          `{"indexes": [0], "over_budget": true}`,
		"applyEntitlements": richEntitlements, "moveJob": `{"to": "search", "force": true}`,
		"cordonMachines":  `{"names": ["web"], "reason": "fan"}`,
		"drainMachines":   `{"names": ["web"], "deadline": "0s", "fleet": true}`,
		"undrainMachines": `{"names": ["web"]}`,
		"removeMachines":  `{"names": ["web"]}`,
		"revertJob":       `{"version": 1}`, "promoteJob": `{}`,

		"applyPower":        `{"domains": [{"path": "east/dc1", "limit": 1200.5, "overcommit": 1.5}], "remove": ["west"]}`,
		"postPowerReadings": `{"readings": [{"path": "east/dc1", "watts": 900}]}`,

		"createToken":  `{"name": "ci", "role": "deployer", "scope": ["default"], "ttl": "1h", "limits": {"rate": 5, "body": "1MiB"}}`,
		"revokeTokens": `{"name": "ci"}`, "signIn": `{"id_token": "x", "role": "viewer"}`,
		"putOIDC": `{"issuer": "https://id.example.com", "client_id": "twine", "rules": [{"group": "sre", "role": "admin"}]}`,

		"usePageLink": `{"code": "` + apitest.ViewerSecret + `"}`,
		"parseJobs":   `{"source": "job \"web\" { command = [\"x\"] }", "entitlement": "search"}`,

		"postMetric": `{"value": 12.5}`,

		"submitItems": `{"items": [{"command": ["true"], "cpu": 0.5, "memory": "1GiB"}], "batch": "b", "deadline": "1h"}`,
		"cancelItems": `{"ids": [1]}`,

		"putSecret": `{"value": "x"}`, "deleteVolumes": `{"indexes": [0], "name": "data", "force": true}`,

		"registerScheduler": `{"instance": "host-1", "lease": "5s"}`, "renewScheduler": `{"fence": 1}`, "resignScheduler": `{"fence": 1}`,
		"commitPlacements": `{"fence": 1, "all_or_none": true, "placements": [{"job": "web", "index": 0, "machine": "m1",
			"preempt": [{"entitlement": "default", "job": "report", "index": 2, "placement": 7}]}]}`,

		"createShard":        `{"name": "second", "replicas": 5, "region": "east"}`,
		"migrateEntitlement": `{"shard": "second"}`,

		"resumeCluster":  `{"dry_run": true}`,
		"finishRecovery": `{"plan": "0123"}`, "finalizeUpgrade": `{"feature_level": 1}`,

		"rotateKey": `{"certificate_lifetime": "24h"}`, "retireKeys": `{"id": "0123", "force": true}`,

		"applyProfiles": `{"profiles": [{"name": "tuned", "kernel": "6.12", "update": {"by": "row", "max_unavailable": "5%"}}]}`,
		"revertProfile": `{"version": 1}`,

		"scheduleMaintenance": `{"topology": "rack=r7", "after": "1h", "duration": "5m", "loses": "power", "lead": "30m"}`,
	}
	document := loadDocument(t, newFixture(t))

	for _, row := range httpapi.Rows() {
		t.Run(row.Name, func(t *testing.T) {
			operation := document.Paths.Value(row.Path).GetOperation(row.Method)
			if request := operation.RequestBody; request != nil {
				if err := conforms(request.Value.Content["application/json"], []byte(bodies[row.Name])); err != nil {
					t.Errorf("the request: %v", err)
				}
			}

			f := newFixture(t)
			populate(f)
			response := f.ok(lineOf(row), bodies[row.Name])

			described := operation.Responses.Status(200).Value
			for name := range response.Header() {
				if strings.HasPrefix(name, "Twine-") && described.Headers[name] == nil {
					t.Errorf("the header %s is not described", name)
				}
			}

			content := described.Content.Get(response.Header().Get("Content-Type"))
			if content == nil || response.Body.Len() == 0 {
				t.Fatalf("%d bytes of type %q", response.Body.Len(), response.Header().Get("Content-Type"))
			}
			for line := range bytes.Lines(response.Body.Bytes()) {
				if err := conforms(content, line); err != nil && row.Name != "getMetrics" && row.Name != "getPprof" && row.Name != "saveSnapshot" {
					t.Errorf("the answer: %v", err)
				}
			}

			refusal := f.do(lineOf(row)+"?unknown=1", "").Body.Bytes()
			if err := conforms(operation.Responses.Default().Value.Content["application/json"], refusal); err != nil {
				t.Errorf("the error: %v", err)
			}
		})
	}
}

func TestDocumentRefusesWhatTheServerDoes(t *testing.T) {
	f := newFixture(t)
	request := loadDocument(t, f).Paths.Value("/v1/jobs").Post.RequestBody.Value.Content["application/json"]

	for _, body := range []string{job(`"stop_timeout": 30`), job(`"count": 1.5`), `{"jobs": [{"command": ["x"]}]}`} {
		if conforms(request, []byte(body)) == nil || f.do("POST /v1/jobs", body).Code != 400 {
			t.Errorf("%s passes the document or the server", body)
		}
	}
}

func TestManualListsTheRoutesAndErrorCodes(t *testing.T) {
	manual, err := os.ReadFile("../../website/docs/api.md")
	if err != nil {
		t.Fatal(err)
	}

	var want []string
	for _, row := range httpapi.Rows() {
		want = append(want, fmt.Sprintf("| `%s %s` | %s |", row.Method, row.Path, row.Access))
	}
	for code, status := range httpapi.StatusOfCode {
		want = append(want, fmt.Sprintf("| `%s` | %d |", code, status))
	}

	rows := regexp.MustCompile("(?m)^\\| `([A-Z]+ /\\S*` \\| \\w+|\\w+` \\| \\d{3}) \\|")
	got := rows.FindAllString(string(manual), -1)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the manual has\n%s\nbut should have\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
