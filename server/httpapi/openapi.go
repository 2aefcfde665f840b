package httpapi

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/api"
)

const securityScheme = "token"

var pathVariable = regexp.MustCompile(`\{(\w+)\}`)

var pathDescriptions = map[string]string{
	"entitlement": "The entitlement's name",
	"name":        "The name of what the path lists; for volumes, that of their job",
	"id":          `The window's id, such as "mw-3"`,
	"kind":        "ca, gossip, secret, server-token or agent-token",
	"metric":      "The name of a metric in the job's autoscale block",
	"item":        "The item's id",
	"batch":       "The batch's name",
}

var headerDescriptions = map[string]string{
	api.HeaderHeld:     "Set while the cluster has been restored from a snapshot, and waits to be resumed",
	api.HeaderCursor:   "Identifies this answer, for a blocking read",
	api.HeaderNextPage: "The page parameter of the next page; absent on the last",
	api.HeaderBehind:   "With " + api.HeaderStale + ", the groups that have no leader: root, or shards",
	api.HeaderStale:    "true if the server could reach no leader, so that the answer may be out of date",
	api.HeaderServers:  "The servers' API addresses, with commas between them",
}

func (h *handler) documentRoutes() []route {
	return []route{{
		name: "getOpenAPI", method: http.MethodGet, path: "/v1/openapi.json", access: accessPublic,
		summary:  "Describe this API in OpenAPI 3",
		response: reflect.TypeFor[empty](), mediaType: mediaJSON,
		serve: h.getOpenAPI,
	}}
}

func (h *handler) getOpenAPI(c *call) error {
	document, err := h.document()
	if err != nil {
		return err
	}

	c.send(http.StatusOK, mediaJSON, document)
	return nil
}

// OpenAPI returns the document that a server gives at /v1/openapi.json.
func OpenAPI() ([]byte, error) { return describe(new(handler).table()) }

// describe makes the OpenAPI document of a route table.
func describe(routes []route) ([]byte, error) {
	components := schemas{}
	document := &openapi3.T{
		OpenAPI: "3.0.3",
		Info:    &openapi3.Info{Title: "Twine", Version: "1"},
		Paths:   openapi3.NewPaths(),
		Components: &openapi3.Components{
			Schemas: openapi3.Schemas(components),
			SecuritySchemes: openapi3.SecuritySchemes{
				securityScheme: {Value: openapi3.NewSecurityScheme().WithType("http").WithScheme("bearer")},
			},
		},
	}

	for _, r := range routes {
		document.AddOperation(r.path, r.method, r.operation(components))
	}
	if err := components.describe(); err != nil {
		return nil, err
	}
	return encode(document)
}

func (r route) operation(components schemas) *openapi3.Operation {
	operation := &openapi3.Operation{
		OperationID: r.name,
		Summary:     r.summary,
		Parameters:  r.parameters(),
		Responses:   r.responses(components),
		Security:    openapi3.NewSecurityRequirements(),
		Extensions:  map[string]any{"x-access": r.access.String(), "x-scoped": r.takesScoped()},
	}

	if r.access != accessPublic {
		operation.Security.With(openapi3.NewSecurityRequirement().Authenticate(securityScheme))
	}
	if r.request != nil {
		body := openapi3.NewRequestBody().WithRequired(true).WithJSONSchemaRef(components.of(r.request))
		operation.RequestBody = &openapi3.RequestBodyRef{Value: body}
	}
	return operation
}

func (r route) parameters() openapi3.Parameters {
	var parameters openapi3.Parameters
	add := func(p *openapi3.Parameter) { parameters = append(parameters, &openapi3.ParameterRef{Value: p}) }

	for _, match := range pathVariable.FindAllStringSubmatch(r.path, -1) {
		add(openapi3.NewPathParameter(match[1]).WithDescription(pathDescriptions[match[1]]).WithSchema(openapi3.NewStringSchema()))
	}
	for _, p := range r.query {
		add(openapi3.NewQueryParameter(p.name).WithDescription(p.description).WithSchema(p.schema()))
	}
	if r.method != http.MethodGet {
		add(openapi3.NewHeaderParameter(api.HeaderIdempotencyKey).
			WithDescription("A write that is repeated with the same key happens once").
			WithSchema(openapi3.NewStringSchema().WithMaxLength(api.MaxIdempotencyKeyBytes)))
	}
	return parameters
}

func (p parameter) schema() *openapi3.Schema {
	var schema *openapi3.Schema
	switch p.kind {
	case kindNumber:
		schema = openapi3.NewIntegerSchema().WithMin(float64(p.least)).WithMax(float64(p.most))
	case kindFlag:
		schema = openapi3.NewBoolSchema()
	default:
		schema = openapi3.NewStringSchema().WithMaxLength(maxValueBytes)
	}

	if p.repeated {
		return openapi3.NewArraySchema().WithItems(schema).WithMaxItems(maxRepeats)
	}
	return schema
}

func (r route) responses(components schemas) *openapi3.Responses {
	failure := components.of(reflect.TypeFor[errorResponse]())

	description, body := "The answer", openapi3.NewStringSchema().NewRef()
	if r.response != nil {
		body = components.of(r.response)
	}
	if r.mediaType == mediaStream {
		description = fmt.Sprintf("One %s on each line, blank lines to keep alive, and maybe an error to end with",
			r.response.Name())
		body = (&openapi3.Schema{OneOf: openapi3.SchemaRefs{body, failure}}).NewRef()
	}

	success := openapi3.NewResponse().WithDescription(description).
		WithContent(openapi3.NewContentWithSchemaRef(body, []string{r.mediaType}))
	success.Headers = openapi3.Headers{}
	for _, name := range append([]string{api.HeaderServers, api.HeaderHeld}, r.headers...) {
		header := openapi3.Parameter{Description: headerDescriptions[name], Schema: openapi3.NewStringSchema().NewRef()}
		success.Headers[name] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: header}}
	}

	responses := openapi3.NewResponses(
		openapi3.WithName("200", success),
		openapi3.WithName("default", openapi3.NewResponse().WithDescription("An error").WithJSONSchemaRef(failure)),
	)
	if r.socket != nil {
		upgraded := openapi3.NewResponse().WithJSONSchemaRef(components.of(r.socket)).WithDescription(
			"A WebSocket. Text messages are this JSON. Binary ones are input, output or standard error, led by the byte 0, 1 or 2")
		responses.Set("101", &openapi3.ResponseRef{Value: upgraded})
	}
	if r.alsoStatus != 0 {
		responses.Set(fmt.Sprint(r.alsoStatus), &openapi3.ResponseRef{Value: success})
	}
	return responses
}
