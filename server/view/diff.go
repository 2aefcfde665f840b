package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Diff lists the fields in which two specs differ, in the order of their paths.
func Diff[Spec structs.Job | structs.Entitlement | structs.Profile](old, wanted Spec) []structs.FieldChange {
	was, is := fieldsOf(old), fieldsOf(wanted)
	both := maps.Clone(was)
	maps.Copy(both, is)

	changes := []structs.FieldChange{}
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if was[path] != is[path] {
			changes = append(changes, structs.FieldChange{Field: path, Old: was[path], New: is[path]})
		}
	}
	return changes
}

// fieldsOf returns the JSON of each of a spec's values, by its path.
func fieldsOf(spec any) map[string]string {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(encode(spec)))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // It was encoded a moment ago.

	fields := map[string]string{}
	flatten("", tree, fields)
	giveUnits("", reflect.ValueOf(spec), fields)
	return fields
}

// flatten takes objects and lists of them apart. A list of words, such as a command, reads better whole.
func flatten(path string, value any, into map[string]string) {
	if object, ok := value.(map[string]any); ok {
		for name, member := range object {
			flatten(strings.TrimPrefix(path+"."+name, "."), member, into)
		}
		return
	}

	if list, ok := value.([]any); ok && slices.ContainsFunc(list, isObject) {
		for i, member := range list {
			flatten(fmt.Sprintf("%s[%d]", path, i), member, into)
		}
		return
	}
	into[path] = encode(value)
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func encode(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A spec holds nothing that JSON cannot express.
	return strings.TrimSuffix(text.String(), "\n")
}
