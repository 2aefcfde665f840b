package httpapi

import (
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/twine/twine/structs"
)

// schemas are the document's named types.
type schemas openapi3.Schemas

// ownJSON describes the types whose JSON is not that of their Go kind.
func ownJSON(t reflect.Type) *openapi3.Schema {
	var schema *openapi3.Schema
	switch t {
	case reflect.TypeFor[structs.CPU]():
		schema = openapi3.NewFloat64Schema()
		schema.Description = "A number of cores, in steps of 0.001"
	case reflect.TypeFor[structs.GPU]():
		schema = openapi3.NewFloat64Schema()
		schema.Description = "A number of GPUs, in steps of 0.001"
	case reflect.TypeFor[structs.Watts]():
		schema = openapi3.NewOneOfSchema(openapi3.NewFloat64Schema(), openapi3.NewStringSchema())
		schema.Description = `A number of watts. A request may also give a string such as "12kW"`
	case reflect.TypeFor[structs.RRU]():
		schema = openapi3.NewFloat64Schema()
		schema.Description = "A number of relative resource units, in steps of 0.001"
	case reflect.TypeFor[structs.CustomResources]():
		schema = openapi3.NewObjectSchema().WithAdditionalProperties(openapi3.NewInt64Schema())
		schema.Description = "A whole amount of each named resource"
	case reflect.TypeFor[structs.Bytes]():
		schema = openapi3.NewOneOfSchema(openapi3.NewInt64Schema(), openapi3.NewStringSchema())
		schema.Description = `A number of bytes. A request may also give a string such as "256MiB".`
	case reflect.TypeFor[structs.Duration]():
		schema = openapi3.NewStringSchema()
		schema.Description = `A length of time, such as "1m30s"`
	case reflect.TypeFor[structs.Budget]():
		schema = openapi3.NewOneOfSchema(openapi3.NewIntegerSchema(), openapi3.NewStringSchema())
		schema.Description = `A number of tasks, or a share of them such as "10%"`
	}
	return schema
}

// of returns the schema of a Go type's JSON, and records the named types in it.
func (s schemas) of(t reflect.Type) *openapi3.SchemaRef {
	if schema := ownJSON(t); schema != nil {
		return s.name(t, schema)
	}

	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Interface:
		return openapi3.NewSchema().NewRef()
	case reflect.Bool:
		return openapi3.NewBoolSchema().NewRef()
	case reflect.String:
		return openapi3.NewStringSchema().NewRef()
	case reflect.Float64:
		return openapi3.NewFloat64Schema().NewRef()
	case reflect.Int, reflect.Int16, reflect.Int64, reflect.Uint64:
		return openapi3.NewInt64Schema().NewRef()
	case reflect.Uint16:
		return openapi3.NewIntegerSchema().WithMin(0).WithMax(math.MaxUint16).NewRef()
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return openapi3.NewBytesSchema().NewRef()
		}
		schema := openapi3.NewArraySchema()
		schema.Items = s.of(t.Elem())
		return schema.NewRef()
	case reflect.Map:
		schema := openapi3.NewObjectSchema()
		schema.AdditionalProperties.Schema = s.of(t.Elem())
		return schema.NewRef()
	case reflect.Struct:
		return s.ofStruct(t)
	default:
		panic("no schema for " + t.String())
	}
}

func (s schemas) ofStruct(t reflect.Type) *openapi3.SchemaRef {
	switch t {
	case reflect.TypeFor[time.Time]():
		return openapi3.NewDateTimeSchema().NewRef()
	case reflect.TypeFor[empty]():
		return openapi3.NewObjectSchema().NewRef()
	}

	schema := openapi3.NewObjectSchema()
	for _, field := range jsonFields(t) {
		property := s.of(field.kind)
		schema.Properties[field.name] = property
		if field.optional {
			continue
		}

		schema.Required = append(schema.Required, field.name)

		// A pointer that is always written is null at times, as an exit code is.
		// In a request it only tells a missing number from zero.
		if field.kind.Kind() == reflect.Pointer && property.Ref == "" && !strings.HasSuffix(t.Name(), "Request") {
			property.Value.Nullable = true
		}
	}
	return s.name(t, schema)
}

func (s schemas) name(t reflect.Type, schema *openapi3.Schema) *openapi3.SchemaRef {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	s[name] = schema.NewRef()
	return openapi3.NewSchemaRef("#/components/schemas/"+name, schema)
}
