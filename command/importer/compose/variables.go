package compose

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"go.yaml.in/yaml/v4"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs/jobspec"
)

// variables turns those of a Compose file into a Twine file's.
type variables struct {
	file *draft.File
	// values are those that were given.
	values map[string]string
	// references has the text that stands for each variable with each default.
	references map[[2]string]string
	// numbers has the reference that each stand-in for a number stands for.
	numbers map[string]string
	// settled has the variables of which a note says that they are written out.
	settled map[string]bool
}

func newVariables(source Source, file *draft.File) (*variables, error) {
	v := &variables{
		file: file, values: map[string]string{}, references: map[[2]string]string{}, numbers: map[string]string{}, settled: map[string]bool{},
	}
	for i, path := range append([]string{filepath.Join(source.Directory, ".env")}, source.VarFiles...) {
		values, err := v.readFile(path)
		if err != nil && (i > 0 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		maps.Copy(v.values, values)
	}

	for _, pair := range source.Vars {
		name, value, _ := strings.Cut(pair, "=")
		v.values[name] = value
	}
	return v, nil
}

// readFile reads lines of NAME=VALUE. Its error shows none of them.
func (v *variables) readFile(path string) (map[string]string, error) {
	text, err := readRegular(path, jobspec.MaxFileBytes)
	if err != nil {
		return nil, err
	}

	values, err := dotenv.UnmarshalWithLookup(text, v.lookUp)
	if err != nil {
		return nil, invalid("%s is not a file of lines such as NAME=VALUE", path)
	}
	return values, nil
}

func (v *variables) lookUp(name string) (string, bool) {
	value, set := v.values[name]
	return value, set
}

var (
	// textFields may hold any text, so a reference passes through the library.
	textFields = strings.Fields("image environment command entrypoint user working_dir labels test volumes content")
	// numberFields take a stand-in.
	numberFields = strings.Fields("ports expose replicas scale")
	// numberKeys are where those stand-ins come out.
	numberKeys = strings.Fields("published target replicas scale")
)

// The library writes out each port of a range, in about portBytes.
const portBytes = 1024

var rangePattern = regexp.MustCompile(`(\d{1,5})-(\d{1,5})`)

// keep puts references in the place of the variables within a node of that field. The library fills in the others.
func (v *variables) keep(node *yaml.Node, field string, seen map[*yaml.Node]bool) {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		node = node.Alias
	}
	if seen[node] {
		return
	}
	seen[node] = true

	if node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "$") {
		v.keepInScalar(node, field)
	}
	if span := rangePattern.FindStringSubmatch(node.Value); field == "ports" && span != nil {
		first, _ := strconv.Atoi(span[1])
		last, _ := strconv.Atoi(span[2])
		v.file.Afford(max(0, last-first) * portBytes)
	}
	for i, inner := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			v.keep(inner, field, seen)
		case i%2 == 0:
		case strings.HasPrefix(node.Content[i-1].Value, "x-") && field != "labels":
			// What an extension holds has a meaning only where an alias puts it.
		case node.Content[i-1].Value == "<<" || slices.Contains([]string{"environment", "labels", "ports"}, field):
			v.keep(inner, field, seen)
		case field == "volumes" && node.Content[i-1].Value == "source":
			v.keep(inner, "content", seen)
		default:
			v.keep(inner, node.Content[i-1].Value, seen)
		}
	}
}

// addressName matches the name of a variable that gives a port's address, and not its number.
var addressName = regexp.MustCompile(`(?i)(IP|HOST|ADDR|ADDRESS|BIND|INTERFACE)$`)

// usePattern matches "$NAME", "${NAME}", and "${NAME:-DEFAULT}" with its kin.
var usePattern = regexp.MustCompile(`(?s)^\$(?:(\w+)|\{(\w+)(?:(:?[-?+])(.*))?\})$`)

func (v *variables) keepInScalar(node *yaml.Node, field string) {
	kept, err := template.SubstituteWithOptions(node.Value, v.lookUp, template.WithoutLogging,
		template.WithReplacementFunction(func(use string, mapping template.Mapping, config *template.Config) (string, error) {
			// The library's pattern runs on to the last brace of the text.
			use, rest := cutUse(use)
			after := &yaml.Node{Value: rest, Line: node.Line}
			if strings.Contains(rest, "$") && v.file.Afford(len(rest)) {
				v.keepInScalar(after, field)
			}
			return v.keepUse(use, field, node.Line) + after.Value, nil
		}))
	if err != nil || kept == node.Value {
		return
	}

	// A mount's source that starts with a reference would be read as the name of a volume.
	if field == "volumes" && strings.HasPrefix(node.Value, "$") && draft.StartsWithReference(kept) {
		kept = "/" + kept
	}
	node.Value, node.Tag, node.Style = kept, "!!str", yaml.DoubleQuotedStyle
}

func cutUse(text string) (use, rest string) {
	depth := 0
	for i, character := range text {
		switch character {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return text[:i+1], text[i+1:]
			}
		}
	}
	return text, ""
}

// keepUse returns what the library is to read in the place of one use of a variable.
func (v *variables) keepUse(use, field string, line int) string {
	match := usePattern.FindStringSubmatch(use)
	if match == nil || !v.file.Afford(len(use)*(len(v.references)+strings.Count(use, "$"))) {
		return use
	}

	name, operator := cmp.Or(match[1], match[2]), strings.TrimPrefix(match[3], ":")
	_, given := v.values[name]
	for _, inner := range innerUse.FindAllStringSubmatch(match[4], -1) {
		v.settle(line, inner[1])
	}
	value, err := template.SubstituteWithOptions(use, v.lookUp, template.WithoutLogging)
	known := err == nil && (given || operator == "-")
	_, notNumber := strconv.Atoi(value)

	switch {
	case field == "volumes" && name == "PWD" && !given:
		return "."
	case operator == "+" || field == "volumes" && known && !strings.HasPrefix(value, "/"):
	case slices.Contains([]string{"command", "entrypoint"}, field) && strings.ContainsAny(value, " \t\n"):
		// The value may be several arguments.
	case slices.Contains(textFields, field):
		return v.refer(name, value, known)
	case slices.Contains(numberFields, field) && (notNumber == nil || !known && !addressName.MatchString(name)):
		return v.standIn(v.refer(name, value, known))
	}

	v.settle(line, name)
	return use
}

func (v *variables) settle(line int, name string) {
	v.settled[name] = true
	v.file.Note(line, "%s is written out as it is now: for another value, import again with -var %s=VALUE", "${"+name+"}", name)
}

// lookUpLate is lookUp for the library, which also fills in the files that are included or extended.
func (v *variables) lookUpLate(name string) (string, bool) {
	if !v.settled[name] {
		v.file.Note(1,
			"%s, in a file that this one draws on, is written out as it is now: for another value, import again with -var", "${"+name+"}")
	}
	return v.lookUp(name)
}

// refer returns a reference to a variable, which has value as its default if that is known.
func (v *variables) refer(name, value string, known bool) string {
	if given, set := v.values[name]; set && !known {
		value, known = given, true
	}

	key := [2]string{name, strconv.FormatBool(known) + value}
	if v.references[key] == "" && v.file.Afford(len(value)+len(v.references)) {
		declared := v.file.Declare(notInIdentifier.ReplaceAllString(name, "_$1")).Set("type", "string")
		if known {
			declared.Set("default", cmp.Or(draft.Quote(value), `""`))
		}
		v.references[key] = draft.Part{Kind: draft.Expression, Source: "var." + declared.Label, Value: value, Known: known}.String()
	}

	if !v.file.Afford(len(v.references[key])) {
		return ""
	}
	return v.references[key]
}

var innerUse = regexp.MustCompile(`\$\{?(\w+)`)

var notInIdentifier = regexp.MustCompile(`^(\d)|\W`)

// firstStandIn starts the numbers that pass through the library in the place of variables. They are ports that no service is known by.
const firstStandIn = 64317

func (v *variables) standIn(reference string) string {
	for number, other := range v.numbers {
		if other == reference {
			return number
		}
	}

	number := strconv.Itoa(firstStandIn + len(v.numbers))
	v.numbers[number] = reference
	return number
}

// restore undoes, in the value of a key, what keep did for the library's sake.
func (v *variables) restore(key, value string) string {
	if reference := v.numbers[value]; reference != "" && (key == "" || slices.Contains(numberKeys, key)) {
		return reference
	}
	if rest, rooted := strings.CutPrefix(value, "/"); key == "source" && rooted && draft.StartsWithReference(rest) {
		return rest
	}
	return value
}
