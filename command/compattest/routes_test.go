package compattest

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/server/httpapi"
)

func loadOpenAPI(t *testing.T) *openapi3.T {
	t.Helper()
	encoded, err := httpapi.OpenAPI()
	must(t, err)
	document, err := openapi3.NewLoader().LoadFromData(encoded)
	must(t, err)
	return document
}

func TestTheRoutesAreKept(t *testing.T) {
	checkRecord(t, "routes", routeFacts(loadOpenAPI(t)))
}

func TestChangesOfRoutesAreToldApart(t *testing.T) {
	schema := func(document *openapi3.T, name string) *openapi3.Schema {
		return document.Components.Schemas[name].Value
	}
	text := openapi3.NewStringSchema().NewRef()

	for _, change := range []struct {
		name   string
		make   func(*openapi3.T)
		breaks bool
	}{
		{"a new field", func(d *openapi3.T) { schema(d, "Job").Properties["more"] = text }, false},
		{"a new route", func(d *openapi3.T) { d.Paths.Set("/v1/more", d.Paths.Value("/v1/health")) }, false},
		{"a route that is gone", func(d *openapi3.T) { d.Paths.Delete("/v1/health") }, true},
		{"another role", func(d *openapi3.T) { d.Paths.Value("/v1/health").Get.Extensions["x-access"] = "admin" }, true},
		{"a parameter that is gone", func(d *openapi3.T) { d.Paths.Value("/v1/jobs").Get.Parameters = nil }, true},
		{"a field that is gone", func(d *openapi3.T) { delete(schema(d, "JobStatus").Properties, "count") }, true},
		{"a field of another type", func(d *openapi3.T) { schema(d, "JobStatus").Properties["count"] = text }, true},
		{"a field that may now be left out", func(d *openapi3.T) { schema(d, "JobStatus").Required = nil }, true},
		{"a field that must now be sent", func(d *openapi3.T) { schema(d, "Job").Required = []string{"name", "image"} }, true},
	} {
		after := loadOpenAPI(t)
		change.make(after)
		checkChange(t, change.name, routeFacts(loadOpenAPI(t)), routeFacts(after), change.breaks)
	}
}

// routes collects the facts of routes, and of the types that they take or give.
type routes struct {
	facts

	seen map[use]bool
}

// use is a type in one direction. What callers send must not come to need more, and what they get must not come to have less.
type use struct {
	name string
	sent bool
}

func routeFacts(document *openapi3.T) facts {
	found := routes{seen: map[use]bool{}}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			found.addRoute(method+" "+path, operation)
		}
	}
	return found.facts
}

func (r *routes) addRoute(route string, operation *openapi3.Operation) {
	r.add("%s is %s, with the access %q", route, operation.OperationID, operation.Extensions["x-access"])
	if operation.Extensions["x-scoped"] == true {
		r.add("%s takes a token with a scope", route)
	}

	var needed []string
	for _, reference := range operation.Parameters {
		parameter := reference.Value
		name := parameter.In + " " + parameter.Name
		r.add("%s takes the %s, %s", route, name, r.shapeOf(use{route + " " + name, true}, parameter.Schema))
		if parameter.Required && parameter.In != openapi3.ParameterInPath {
			needed = append(needed, name)
		}
	}
	if body := operation.RequestBody; body != nil {
		r.addContent(use{route + " takes", true}, body.Value.Content)
		if body.Value.Required {
			needed = append(needed, "body")
		}
	}
	r.add("%s needs exactly %q", route, slices.Sorted(slices.Values(needed)))

	for status, answer := range operation.Responses.Map() {
		name := route + " answers " + status
		if len(answer.Value.Content) == 0 {
			r.add("%s", name)
		}
		r.addContent(use{name, false}, answer.Value.Content)
		for header := range answer.Value.Headers {
			r.add("%s with the header %s", name, header)
		}
	}
}

func (r *routes) addContent(place use, content openapi3.Content) {
	for mediaType, media := range content {
		r.add("%s %s, %s", place.name, mediaType, r.shapeOf(place, media.Schema))
	}
}

// shapeOf says what a value is. What may grow, such as its fields, it adds under the name of its type or else of its place.
func (r *routes) shapeOf(place use, reference *openapi3.SchemaRef) string {
	if reference == nil {
		return "anything"
	}
	name, named := strings.CutPrefix(reference.Ref, "#/components/schemas/")
	if !named {
		return r.shapeOfSchema(place, reference.Value)
	}

	if place.name = name; !r.seen[place] {
		r.seen[place] = true
		r.add("%s is %s", name, r.shapeOfSchema(place, reference.Value))
	}
	return name
}

func (r *routes) shapeOfSchema(place use, schema *openapi3.Schema) string {
	for _, value := range schema.Enum {
		r.add("%s may be %#v", place.name, value)
	}
	r.addProperties(place, schema)

	var forms []string
	for _, form := range slices.Concat(schema.AllOf, schema.OneOf, schema.AnyOf) {
		forms = append(forms, r.shapeOf(place, form))
	}

	switch {
	case len(forms) > 0:
		return strings.Join(forms, " or ")
	case schema.Items != nil:
		return "list of " + r.shapeOf(place, schema.Items)
	case schema.AdditionalProperties.Schema != nil:
		return "map of " + r.shapeOf(place, schema.AdditionalProperties.Schema)
	default:
		return strings.TrimSpace(strings.Join(schema.Type.Slice(), " or ") + " " + schema.Format)
	}
}

func (r *routes) addProperties(place use, schema *openapi3.Schema) {
	for key, property := range schema.Properties {
		field := use{place.name + "." + key, place.sent}
		r.add("%s is %s", field.name, r.shapeOf(field, property))
		if !place.sent && slices.Contains(schema.Required, key) {
			r.add("%s is always given", field.name)
		}
	}
	if place.sent && len(schema.Properties) > 0 {
		r.add("%s needs exactly %q", place.name, slices.Sorted(slices.Values(schema.Required)))
	}
}
