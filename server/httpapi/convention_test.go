package httpapi_test

import (
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi"
)

var (
	pathForm  = regexp.MustCompile(`^/(v1|ui)(/[a-z]+([-.][a-z]+)*|/\{[a-z]+\})+$`)
	keyForm   = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	timeKey   = regexp.MustCompile(`^time$|(^|_)(at|since|start|end|deadline|tick)$`)
	readVerbs = regexp.MustCompile(`^(get|list|stream)`)
)

func capital(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func eachOperation(t *testing.T, check func(t *testing.T, row httpapi.Row, operation *openapi3.Operation)) {
	document := loadDocument(t, newFixture(t))
	for _, row := range httpapi.Rows() {
		t.Run(row.Name, func(t *testing.T) { check(t, row, document.Paths.Value(row.Path).GetOperation(row.Method)) })
	}
}

// requestOf names the type of the body, or returns "".
func requestOf(operation *openapi3.Operation) string {
	if operation.RequestBody == nil {
		return ""
	}
	return path.Base(operation.RequestBody.Value.Content["application/json"].Schema.Ref)
}

func takes(operation *openapi3.Operation, parameter string) bool {
	return operation.Parameters.GetByInAndName("query", parameter) != nil
}

func TestRoutesAreAlike(t *testing.T) {
	// These reads are named for their commands, and these writes take what another route does.
	commands := []string{"explainJob", "execInTask", "forwardToTask", "saveSnapshot"}
	borrowed := []string{"planJobs", "putOIDC"}

	eachOperation(t, func(t *testing.T, row httpapi.Row, operation *openapi3.Operation) {
		answer := operation.Responses.Status(200).Value.Content["application/json"]
		isList := answer != nil && answer.Schema.Value.Type.Is("array")
		isRead, request := row.Method == http.MethodGet, requestOf(operation)
		isNamed := request == capital(row.Name)+"Request" || slices.Contains(borrowed, row.Name)

		for rule, holds := range map[string]bool{
			"its path is in lower case, with hyphens":          pathForm.MatchString(row.Path),
			"only a read's id begins with get, list or stream": isRead == readVerbs.MatchString(row.Name) || slices.Contains(commands, row.Name),
			"a list answers with an array":                     isList || !strings.HasPrefix(row.Name, "list"),
			"a write answers with an object, which can grow":   isRead || !isList,
			"its request is named for it":                      request == "" || isNamed,
			"only a POST or PUT has a body":                    request == "" || row.Method == http.MethodPost || row.Method == http.MethodPut,
			"limit comes with page":                            takes(operation, "limit") == takes(operation, "page"),
			"cursor comes with wait":                           !takes(operation, "cursor") || takes(operation, "wait"),
		} {
			if !holds {
				t.Errorf("it breaks the rule that %s", rule)
			}
		}

		for _, parameter := range operation.Parameters {
			if p := parameter.Value; p.Description == "" || p.In != "header" && !keyForm.MatchString(p.Name) {
				t.Errorf("the parameter %s is misnamed, or has no description", p.Name)
			}
		}
	})
}

func TestTheClientHasAMethodForEachRoute(t *testing.T) {
	// These are for other programs, but for the last two, which ask one server and take its address.
	none := []string{"getOpenAPI", "getPrometheusTargets", "getTraefikConfig", "getMetrics", "getPprof"}

	eachOperation(t, func(t *testing.T, row httpapi.Row, operation *openapi3.Operation) {
		name := capital(readVerbs.ReplaceAllString(row.Name, ""))
		method, found := reflect.TypeFor[*api.Client]().MethodByName(name)
		if found == slices.Contains(none, row.Name) {
			t.Fatalf("the client has the method %s: %t", name, found)
		} else if !found {
			return
		}

		var want []string
		if request := requestOf(operation); request != "" && row.Name != "putSecret" { // That takes bytes, and encodes them itself.
			want = append(want, request)
		}
		if row.Method != http.MethodGet {
			want = append(want, "WriteOptions")
		} else if takes(operation, "cursor") || takes(operation, "page") {
			want = append(want, "ReadOptions")
		}

		var got []string
		for parameter := range method.Type.Ins() {
			got = append(got, parameter.Name())
		}
		if !slices.Equal(got[max(0, len(got)-len(want)):], want) {
			t.Errorf("%s takes %v, which does not end in %v", name, got, want)
		}
	})
}

func TestFieldsAreAlike(t *testing.T) {
	for name, schema := range loadDocument(t, newFixture(t)).Components.Schemas {
		for key, field := range schema.Value.Properties {
			isTime := field.Value.Format == "date-time"

			for rule, holds := range map[string]bool{
				"a key is in lower case, with underscores": keyForm.MatchString(key),
				"it has a description":                     field.Value.Description != "",
				"a time's key says that it is one":         !isTime || timeKey.MatchString(key),
				"only a time's key ends in _at":            isTime || !strings.HasSuffix(key, "_at"),
				"warnings are a list":                      !strings.HasPrefix(key, "warning") || field.Value.Type.Is("array"),
			} {
				if !holds {
					t.Errorf("%s.%s breaks the rule that %s", name, key, rule)
				}
			}
		}
	}
}
