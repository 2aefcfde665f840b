package httpapi

import (
	_ "embed" // For the descriptions.
	"encoding/json"
	"fmt"

	"github.com/getkin/kin-openapi/openapi3"
)

// descriptionsJSON has the comments of the API's types, by "TYPE" and "TYPE.FIELD". Package website/reference makes it.
//
//go:generate go test ../../website/reference -run Descriptions -write-descriptions
//go:embed descriptions.json
var descriptionsJSON []byte

// describe gives the types and their fields their descriptions.
func (s schemas) describe() error {
	var descriptions map[string]string
	if err := json.Unmarshal(descriptionsJSON, &descriptions); err != nil {
		return fmt.Errorf("read the descriptions: %w", err)
	}

	for name, schema := range s {
		if text := descriptions[name]; text != "" {
			schema.Value.Description = text
		}

		for key, field := range schema.Value.Properties {
			// OpenAPI 3.0 ignores whatever stands beside a reference.
			if field.Ref != "" {
				field = (&openapi3.Schema{AllOf: openapi3.SchemaRefs{field}}).NewRef()
				schema.Value.Properties[key] = field
			}
			field.Value.Description = descriptions[name+"."+key]
		}
	}
	return nil
}
