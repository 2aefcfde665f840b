package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// jsonField is a field of a struct as encoding/json sees it.
type jsonField struct {
	name     string
	kind     reflect.Type
	optional bool
}

func jsonFields(structure reflect.Type) []jsonField {
	var fields []jsonField
	for _, field := range reflect.VisibleFields(structure) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && !field.Anonymous && name != "-" {
			fields = append(fields, jsonField{
				name: cmp.Or(name, field.Name), kind: field.Type, optional: strings.Contains(options, "omit"),
			})
		}
	}
	return fields
}

// findFault returns the first place at which value, which is sound JSON, does
// not suit target. It is slow, so it runs only after decoding has failed.
func findFault(value json.RawMessage, target reflect.Type, path string) error {
	if target.Kind() == reflect.Pointer {
		return findFault(value, target.Elem(), path)
	}

	var members map[string]json.RawMessage
	var items []json.RawMessage
	switch kind := target.Kind(); {
	case reflect.PointerTo(target).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case (kind == reflect.Struct || kind == reflect.Map) && json.Unmarshal(value, &members) == nil:
		return findFaultInObject(members, target, path)
	case kind == reflect.Slice && json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			if err := findFault(item, target.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
		return nil
	}

	err := json.Unmarshal(value, reflect.New(target).Interface())
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return refuse(structs.CodeInvalid, path, "%s must be %s, not %.40s",
			cmp.Or(path, "the body"), noun(target), value)
	}
	if err != nil {
		return refuse(structs.CodeInvalid, path, "%s: %v", path, err)
	}
	return nil
}

func findFaultInObject(members map[string]json.RawMessage, target reflect.Type, path string) error {
	var fields []jsonField
	var known []string
	if target.Kind() == reflect.Struct {
		fields = jsonFields(target)
	}
	for _, field := range fields {
		known = append(known, field.name)
	}

	for _, name := range slices.Sorted(maps.Keys(members)) {
		inner := strings.TrimPrefix(path+"."+clip(name), ".")
		at := slices.IndexFunc(known, func(field string) bool { return strings.EqualFold(field, name) })

		var err error
		switch {
		case target.Kind() == reflect.Map:
			err = findFault(members[name], target.Elem(), inner)
		case at >= 0:
			err = findFault(members[name], fields[at].kind, inner)
		default:
			err = refuse(structs.CodeInvalid, inner, "%s: %v",
				cmp.Or(path, "the body"), structs.UnknownField(name, known))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func noun(target reflect.Type) string {
	switch target.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "an array"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	default:
		return "a whole number"
	}
}
