package compattest

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/twine/twine/structs/jobspec"
)

// The types of fields are in the record of the Go API, under their keys in JSON.
func TestTheFieldsOfFilesAreKept(t *testing.T) {
	var today facts
	for _, block := range jobspec.Outlines() {
		today = append(today, fieldFacts(block.Name, block)...)
		today = append(today, defaultFacts(block.Name, defaultsOf(t, block.Value))...)
	}
	for _, function := range jobspec.Functions() {
		today.add("%s() is a function", function)
	}
	checkRecord(t, "files", today)
}

func fieldFacts(path string, field jobspec.Outline) (found facts) {
	switch {
	case !field.Block:
		found.add("%s is an attribute", path)
	case field.Label == "":
		found.add("%s is a block", path)
	default:
		found.add("%s is a block with a label", path)
	}
	if field.Repeated {
		found.add("%s may be repeated", path)
	}

	for _, inner := range field.Fields {
		found = append(found, fieldFacts(path+"."+inner.Name, inner)...)
	}
	return found
}

// defaultsOf returns what the JSON of a block holds when no attribute is set.
func defaultsOf(t *testing.T, block any) (decoded any) {
	if block == nil {
		return nil
	}
	if method := reflect.ValueOf(block).MethodByName("WithDefaults"); method.IsValid() {
		block = method.Call(nil)[0].Interface()
	}

	encoded, err := json.Marshal(block)
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	must(t, decoder.Decode(&decoded))
	return decoded
}

func defaultFacts(path string, value any) (found facts) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			found = append(found, defaultFacts(path+"."+key, inner)...)
		}
	case []any:
		for _, inner := range value {
			found = append(found, defaultFacts(path, inner)...)
		}
	default:
		if value != nil && value != "" && value != jobspec.OutlineLabel {
			found.add("%s is %v by default", path, value)
		}
	}
	return found
}
