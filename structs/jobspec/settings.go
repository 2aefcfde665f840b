package jobspec

import (
	"errors"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
)

// Setting is one "NAME = VALUE" of a configuration file.
type Setting struct {
	Name string
	// Values has one text for a string, number or boolean, one for each element
	// of a list, and "KEY=VALUE" for each entry of a map.
	Values []string
	// Map says that Values are in the order of their keys, and not as they were written.
	Map bool
	// Position is "FILE:LINE:COLUMN".
	Position string
}

// ReadSettings reads a file that has no blocks, within the limits of a job
// file. It leaves out a setting that is null.
func ReadSettings(path string) ([]Setting, error) {
	r := newReader(filepath.Dir(path))
	body := r.parsePath(path)
	if body == nil {
		return nil, r.err()
	}

	var settings []Setting
	for _, attribute := range r.attributes(body) {
		value := r.evaluate(attribute.Expr)
		if !value.IsKnown() || value.IsNull() {
			continue
		}

		values, err := settingValues(value)
		if err != nil {
			r.refuse(attribute.NameRange, attribute.Name+": ", err)
		}
		where := printable(position(attribute.NameRange))
		settings = append(settings, Setting{Name: attribute.Name, Values: values, Map: isMap(value), Position: where})
	}

	if err := r.err(); err != nil {
		return nil, err
	}
	return settings, nil
}

func settingValues(value cty.Value) ([]string, error) {
	if !value.CanIterateElements() {
		plain, err := text(value)
		return []string{plain}, err
	}

	var values []string
	for key, element := range value.Elements() {
		plain, err := text(element)
		if err != nil {
			return nil, errors.New("each element must be a string, a number or a boolean")
		}
		if isMap(value) {
			plain = key.AsString() + "=" + plain
		}
		values = append(values, plain)
	}
	return values, nil
}
