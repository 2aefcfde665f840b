// Package compose translates a Compose file into a draft of Twine jobs, one for each service. It owns what is known of
// the Compose specification beyond what compose-go does. It prints nothing, and reads no variable of its own process.
package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"
	"go.yaml.in/yaml/v4"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// Source is a Compose file.
type Source struct {
	// Name is what errors call it, and Directory is where its relative paths start from.
	Name, Directory string
	Text            string
	// Vars are "NAME=VALUE". They, VarFiles and the directory's .env give variables their defaults.
	Vars, VarFiles []string
}

// load returns the project as compose-go has it once it is merged and in its long forms, with the lines of the source.
func load(ctx context.Context, source Source, file *draft.File) (*tree.Node, *variables, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source.Text), &document); err != nil {
		return nil, nil, invalid("%s: %v", source.Name, err)
	}
	if len(document.Content) == 0 || child(document.Content[0], "services") == nil && child(document.Content[0], "include") == nil {
		return nil, nil, invalid("%s has no services, so it is no Compose file", source.Name)
	}
	if hasSecondDocument(source.Text) {
		return nil, nil, invalid("%s has several documents; import what docker compose config --no-interpolate prints", source.Name)
	}

	v, err := newVariables(source, file)
	if err != nil {
		return nil, nil, err
	}
	v.keep(&document, "", map[*yaml.Node]bool{})
	if !file.Afford(0) {
		return nil, nil, structs.Errorf(structs.CodeTooLarge, "%s: its variables or its ranges of ports make too much data", source.Name)
	}

	model, err := loadModel(ctx, source, &document, v)
	if err != nil {
		return nil, nil, invalid("%s: %s", source.Name, draft.Show(err.Error()))
	}
	root := v.nodeOf("", model, document.Content[0], 1)
	return root, v, root.CheckWidth(source.Name)
}

func hasSecondDocument(text string) bool {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	return decoder.Decode(&first) == nil && decoder.Decode(&second) == nil && len(second.Content) > 0 && len(second.Content[0].Content) > 0
}

func loadModel(ctx context.Context, source Source, document *yaml.Node, v *variables) (model any, err error) {
	// The library asserts the types of what it has yet to validate.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a field has a value of the wrong kind: %v", fault)
		}
	}()
	logrus.SetOutput(io.Discard) // It would warn of a version, and of variables, for which there are notes.

	content, err := yaml.Marshal(document)
	if err != nil {
		return nil, err
	}
	directory, err := filepath.Abs(source.Directory)
	if err != nil {
		return nil, err
	}

	project, err := loader.LoadWithContext(ctx, types.ConfigDetails{
		WorkingDir: directory, Environment: maps.Clone(v.values),
		ConfigFiles: []types.ConfigFile{{Filename: filepath.Base(source.Name), Content: content}},
	}, func(options *loader.Options) {
		options.SetProjectName("imported", true)
		options.Interpolate.LookupValue = v.lookUpLate
		options.Profiles = []string{"*"}
		options.ResolvePaths, options.SkipResolveEnvironment, options.SkipResolveLabels = false, true, true
	})
	if err != nil {
		return nil, err
	}

	encoded, err := project.MarshalJSON()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &model)
	return model, err
}

// nodeOf returns a part of the model, which was written at written if that is not nil, and else within line.
func (v *variables) nodeOf(key string, value any, written *yaml.Node, line int) *tree.Node {
	n := &tree.Node{Key: key, Line: line}
	switch value := value.(type) {
	case map[string]any:
		n.Shape = tree.Block
		for _, name := range slices.Sorted(maps.Keys(value)) {
			at, inner := line, entry(written, name)
			if inner != nil {
				at = inner[0].Line
			}
			if value[name] != nil || key == "environment" {
				n.Children = append(n.Children, v.nodeOf(name, value[name], child(written, name), at))
			}
		}
		slices.SortStableFunc(n.Children, func(a, b *tree.Node) int { return a.Line - b.Line })
	case []any:
		n.Shape = tree.List
		for i, element := range value {
			at, inner := line, (*yaml.Node)(nil)
			if written != nil && written.Kind == yaml.SequenceNode && len(written.Content) == len(value) {
				at, inner = written.Content[i].Line, written.Content[i]
			}
			n.Children = append(n.Children, v.nodeOf("", element, inner, at))
		}
	case float64:
		n.Value = v.restore(key, strconv.FormatFloat(value, 'f', -1, 64))
	case nil:
		n.Value = v.refer(key, "", false)
	default:
		n.Value = v.restore(key, fmt.Sprint(value))
	}
	return n
}

// entry returns the key and the value of a mapping's entry, or nil.
func entry(mapping *yaml.Node, key string) []*yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return pair
		}
	}
	return nil
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if pair := entry(mapping, key); pair != nil {
		return pair[1]
	}
	return nil
}

func invalid(format string, args ...any) error {
	return structs.Errorf(structs.CodeInvalid, format, args...)
}
