package jobspec

import (
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
)

func isList(value cty.Value) bool {
	kind := value.Type()
	return kind.IsTupleType() || kind.IsListType() || kind.IsSetType()
}

func isMap(value cty.Value) bool { return value.Type().IsObjectType() || value.Type().IsMapType() }

// listOf decodes a list, of which example is one.
func listOf[T any](example string, decode decoder[T]) decoder[[]T] {
	return func(value cty.Value) ([]T, error) {
		if !isList(value) {
			return nil, errors.New("a list is needed, such as " + example)
		}

		var list []T
		for _, element := range value.Elements() {
			decoded, err := decode(element)
			if err != nil {
				return nil, fmt.Errorf("element %d: %w", len(list), err)
			}
			list = append(list, decoded)
		}
		return list, nil
	}
}

// mapOf decodes a map, of which example is one. An entry that is null is unset, as a field is.
// So is one that is unknown, unless decode has a stand-in for it.
func mapOf[T any](example string, decode decoder[T]) decoder[map[string]T] {
	return func(value cty.Value) (map[string]T, error) {
		if !isMap(value) {
			return nil, errors.New("a map is needed, such as " + example)
		}

		entries := map[string]T{}
		for name, element := range value.Elements() {
			if element.IsNull() {
				continue
			}

			decoded, err := decode(element)
			if err != nil && element.IsKnown() {
				return nil, fmt.Errorf("%s: %w", quote(name.AsString()), err)
			} else if err == nil {
				entries[name.AsString()] = decoded
			}
		}
		return entries, nil
	}
}

// unknownAs decodes standIn in the place of a value that is unknown.
func unknownAs[T any](standIn cty.Value, decode decoder[T]) decoder[T] {
	return func(value cty.Value) (T, error) {
		if !value.IsKnown() {
			value = standIn
		}
		return decode(value)
	}
}

func texts(example string) decoder[[]string] { return listOf(example, text) }

var (
	command     = listOf(`["/bin/sleep", "60"]; a line for the shell is ["/bin/sh", "-c", "LINE"]`, argument)
	environment = mapOf(`{ MODE = "prod" }`, argument)
)
