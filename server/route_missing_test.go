package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestEveryRouteSaysNotFoundOfWhatIsMissing(t *testing.T) {
	c := newCluster(t, 1)
	send, token := c.sender(0), c.admin().Token
	missing := strings.NewReplacer("{name}", "absent", "{id}", "mw-9", "{item}", "1", "{batch}", "b")

	var document struct {
		Paths map[string]map[string]struct {
			RequestBody any
			Parameters  []struct{ Name, In string }
		}
	}
	if err := json.Unmarshal([]byte(c.text(0, "/v1/openapi.json", "")), &document); err != nil {
		t.Fatal(err)
	}

	asked := 0
	for path, operations := range document.Paths {
		for method, operation := range operations {
			var targets []string
			if strings.Contains(path, "{") && operation.RequestBody == nil {
				targets = append(targets, strings.ReplaceAll(missing.Replace(path), "{entitlement}", "absent"))
			}
			// A scheduler need not have registered to read the state.
			if strings.Contains(path, "{entitlement}") && operation.RequestBody == nil && !strings.HasPrefix(path, "/v1/schedulers/") {
				targets = append(targets, strings.ReplaceAll(missing.Replace(path), "{entitlement}", "default"))
			}
			for _, parameter := range operation.Parameters {
				// Root's events outlast the entitlements that they tell of.
				if parameter.Name == "entitlement" && parameter.In == "query" && path != "/v1/events" {
					targets = append(targets, path+"?entitlement=absent")
				}
			}

			for _, target := range targets {
				asked++
				status, answer := send(strings.ToUpper(method), target, token, "")
				if named := strings.Contains(answer, "absent") || strings.Contains(answer, "mw-9"); status != http.StatusNotFound || !named {
					t.Errorf("%s %s answers %d %s", method, target, status, answer)
				}
			}
		}
	}
	if asked < 50 {
		t.Errorf("only %d requests were made", asked)
	}
}
