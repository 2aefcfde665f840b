package reference

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/server/httpapi"
)

var writeDescriptions = flag.Bool("write-descriptions", false, "make the OpenAPI document's descriptions anew from the comments")

// goName matches a constant's name, which means nothing to a reader of JSON.
var goName = regexp.MustCompile(`\b(Default|Max|Min|default|max|min)[A-Z]\w+`)

func TestDescriptionsAreThoseOfTheComments(t *testing.T) {
	source, err := readComments(os.DirFS("../.."), "structs", "api", "server/httpapi")
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := httpapi.OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	api, err := openapi3.NewLoader().LoadFromData(encoded)
	if err != nil {
		t.Fatal(err)
	}

	descriptions := map[string]string{}
	for name, schema := range api.Components.Schemas {
		words := source.wordingOf(name)
		for key := range schema.Value.Properties {
			descriptions[name], descriptions[name+"."+key] = words.summary(name), words.description(key)
		}
	}
	for name, text := range descriptions {
		if text == "" || goName.MatchString(text) {
			t.Errorf("%s needs a comment that a user of the API can read, and has %q", name, text)
		}
	}

	const path = "../../server/httpapi/descriptions.json"
	want, err := json.MarshalIndent(descriptions, "", " ")
	if want = append(want, '\n'); err == nil && *writeDescriptions {
		err = os.WriteFile(path, want, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf(`%s is out of date: run "go generate ./server/httpapi" (%v)`, path, err)
	}
}
