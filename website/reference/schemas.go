package reference

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/website/site"
)

func typesText(api *openapi3.T, source *comments) string {
	var d document
	d.say("# API types")
	d.say("The JSON that the [routes](api-routes.md) take and give. A field that is not marked *required* may be left out.")

	for _, name := range slices.Sorted(maps.Keys(api.Components.Schemas)) {
		schema, words := api.Components.Schemas[name], source.wordingOf(name)
		d.say("## %s", plain(name))
		if len(schema.Value.Properties) == 0 {
			d.say("%s. Type: %s.", plain(strings.TrimSuffix(cmp.Or(schema.Value.Description, "It has no fields"), ".")), schemaOf(schema, ""))
			continue
		}

		d.say("%s", words.summary(name))
		var rows [][]string
		for _, key := range slices.Sorted(maps.Keys(schema.Value.Properties)) {
			kind := schemaOf(schema.Value.Properties[key], "")
			if slices.Contains(schema.Value.Required, key) {
				kind += ", *required*"
			}
			rows = append(rows, []string{literal(key), kind, words.description(key)})
		}
		d.table([]string{"Field", "Type", "Meaning"}, rows)
	}
	return d.String()
}

// schemaOf says what a schema takes, with links to the named types on a page.
func schemaOf(reference *openapi3.SchemaRef, page string) string {
	schema := reference.Value
	switch {
	case reference.Ref != "":
		name := path.Base(reference.Ref)
		return fmt.Sprintf("[%s](%s#%s)", plain(name), page, site.Anchor(name))
	case len(schema.AllOf) == 1:
		return schemaOf(schema.AllOf[0], page)
	case schema.Items != nil:
		return "list of " + schemaOf(schema.Items, page)
	case schema.AdditionalProperties.Schema != nil:
		return "map of " + schemaOf(schema.AdditionalProperties.Schema, page)
	case len(schema.OneOf) > 0:
		var choices []string
		for _, choice := range schema.OneOf {
			choices = append(choices, schemaOf(choice, page))
		}
		return strings.Join(choices, " or ")
	}
	return scalarOf(schema)
}

var formats = map[string]string{"date-time": "time (RFC 3339)", "byte": "bytes (Base64)"}

func scalarOf(schema *openapi3.Schema) string {
	kind := cmp.Or(formats[schema.Format], strings.Join(schema.Type.Slice(), " or "), "any")
	if schema.Min != nil && schema.Max != nil {
		kind += fmt.Sprintf(" from %.0f to %.0f", *schema.Min, *schema.Max)
	}
	if schema.Nullable {
		kind += " or null"
	}
	return kind
}
