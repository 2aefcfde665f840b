// Package lookup translates a template of Consul Template's, as Nomad has them, into one of Twine's. It owns what
// is known of that language's look-ups, and nothing of the job that the template is in. Its strings are texts of package draft.
package lookup

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/twine/twine/command/importer/draft"
)

// Service is where one of Consul's is now found.
type Service struct {
	Job string
	// Port is empty if its name is not known.
	Port string
}

// World is what a template's look-ups now lead to.
type World interface {
	// At says which line of the template, from 1, the calls that follow are about.
	At(line int)
	// Variable returns the text that one of the task's variables holds.
	Variable(name string) string
	Service(name string) Service
	// Secret returns the name, like path, of the secret that takes the place of origin.
	Secret(path, origin string) string
	// Note says that subject, in the template, does not do quite what it did.
	Note(message draft.Advice, subject string)
	// Missing returns the text that stands for source, which has no counterpart because of cause.
	Missing(source, cause string) string
}

// missing is the error of a part that has no counterpart. It names the function or the field.
type missing string

func (m missing) Error() string { return string(m) }

// scope has the meaning of ".", and of each variable.
type scope struct {
	dot       term
	variables map[string]term
	depth     int
}

func (s scope) inner(dot term) scope {
	return scope{dot: dot, variables: maps.Clone(s.variables), depth: s.depth + 1}
}

// maxDepth bounds how far loops, conditions and pipelines are followed.
const maxDepth = 100

type translator struct {
	world World
	// lineEnds has the position of each.
	lineEnds []parse.Pos
}

// Translate returns a template that has those delimiters in Twine's language. Its error is that the template is malformed.
func Translate(text, left, right string, world World) (string, error) {
	const name = "data"
	trees := map[string]*parse.Tree{}

	text = settleActions(text, left, right, world)
	main := parse.New(name)
	main.Mode = parse.SkipFuncCheck
	if _, err := main.Parse(text, left, right, trees); err != nil {
		return "", err
	}

	t, translated := &translator{world: world}, ""
	for at := range len(text) {
		if text[at] == '\n' {
			t.lineEnds = append(t.lineEnds, parse.Pos(at))
		}
	}

	for _, defined := range slices.Sorted(maps.Keys(trees)) {
		if defined != name {
			body := t.list(trees[defined].Root, scope{dot: term{source: "."}, variables: map[string]term{}})
			translated += join("{{define "+strconv.Quote(defined)+"}}", body, "{{end}}")
		}
	}
	return translated + t.list(main.Root, scope{variables: map[string]term{}}), nil
}

// settleActions puts their defaults in the place of the job's variables within actions, where names must be written out.
func settleActions(text, left, right string, world World) string {
	pattern := `(?s)` + regexp.QuoteMeta(left) + `.*?` + regexp.QuoteMeta(right)
	action := regexp.MustCompile(strings.ToValidUTF8(pattern, ""))
	return action.ReplaceAllStringFunc(text, func(written string) string {
		return draft.Replace(written, func(part draft.Part) string {
			if part.Kind == draft.Literal {
				return part.Source
			}

			world.Note("is written out within the template's look-ups: for another value, import again with -var", part.String())
			if part.Known {
				return part.Value
			}
			return draft.Name(part.Source)
		})
	})
}

// join keeps a brace that ends one piece from running into an action that starts the next.
func join(pieces ...string) string {
	var joined []byte
	for _, piece := range pieces {
		if last := len(joined) - 1; last >= 0 && joined[last] == '{' && strings.HasPrefix(piece, "{") {
			joined = append(joined[:last], `{{"{"}}`...)
		}
		joined = append(joined, piece...)
	}
	return string(joined)
}

func (t *translator) list(list *parse.ListNode, s scope) string {
	if list == nil {
		return ""
	}

	var pieces []string
	for _, node := range list.Nodes {
		before, _ := slices.BinarySearch(t.lineEnds, node.Position())
		t.world.At(before + 1)

		piece, err := t.node(node, s)
		if err != nil {
			piece = t.world.Missing(node.String(), err.Error())
		}
		pieces = append(pieces, piece)
	}
	return join(pieces...)
}

func (t *translator) node(node parse.Node, s scope) (string, error) {
	switch node := node.(type) {
	case *parse.TextNode:
		return draft.Verbatim(string(node.Text)), nil
	case *parse.ActionNode:
		return t.action(node.Pipe, s)
	case *parse.IfNode:
		return t.branch("if", &node.BranchNode, s)
	case *parse.WithNode:
		return t.branch("with", &node.BranchNode, s)
	case *parse.RangeNode:
		return t.branch("range", &node.BranchNode, s)
	case *parse.TemplateNode:
		if node.Pipe == nil {
			return node.String(), nil
		}
		value, err := t.plain(t.pipeline(node.Pipe, s))
		return "{{template " + strconv.Quote(node.Name) + " " + value.source + "}}", cmp.Or(err, value.usable())
	case *parse.BreakNode:
		return "{{break}}", nil
	}
	return "{{continue}}", nil
}

func (t *translator) action(pipe *parse.PipeNode, s scope) (string, error) {
	value, err := t.pipeline(pipe, s)
	if len(pipe.Decl) == 0 {
		if value, err = t.plain(value, err); value.printed != "" || value.constant {
			return value.printed, err
		}
		return "{{" + value.source + "}}", err
	}

	name := pipe.Decl[0].Ident[0]
	if _, declared := s.variables[name]; pipe.IsAssign && (!declared || value.kind == document) {
		return "", missing(name)
	}
	if err = cmp.Or(err, value.usable()); err != nil {
		delete(s.variables, name)
		return "", err
	}

	if s.variables[name] = value.named(name); value.kind == document {
		return "", nil
	}
	return "{{" + declaration(pipe) + value.source + "}}", nil
}

func declaration(pipe *parse.PipeNode) string {
	var names []string
	for _, variable := range pipe.Decl {
		names = append(names, variable.Ident[0])
	}

	switch {
	case len(names) == 0:
		return ""
	case pipe.IsAssign:
		return strings.Join(names, ", ") + " = "
	}
	return strings.Join(names, ", ") + " := "
}

func (t *translator) branch(keyword string, node *parse.BranchNode, s scope) (string, error) {
	value, err := t.pipeline(node.Pipe, s)
	if err = cmp.Or(err, value.usable()); err != nil {
		return "", err
	}
	if s.depth > maxDepth {
		return "", missing("nesting this deep")
	}
	if keyword == "range" && value.kind == document {
		return "", missing("a loop over " + value.origin)
	}

	inner, element := s.inner(s.dot), value
	if keyword == "range" {
		element = value.element()
	}
	if keyword != "if" {
		inner.dot = element.named(".")
	}
	for _, variable := range node.Pipe.Decl {
		inner.variables[variable.Ident[0]] = term{source: variable.Ident[0]}
	}
	if last := len(node.Pipe.Decl) - 1; last >= 0 {
		name := node.Pipe.Decl[last].Ident[0]
		inner.variables[name] = element.named(name)
	}

	// A job does not start before its secrets exist, so there is nothing to test.
	if value.kind == document {
		if node.ElseList != nil {
			t.world.Note("must now exist, so what the template had in its absence is left out: put that into the secrets", value.origin)
		}
		return t.list(node.List, inner), nil
	}

	pieces := []string{"{{" + keyword + " " + declaration(node.Pipe) + value.source + "}}", t.list(node.List, inner)}
	if node.ElseList != nil {
		pieces = append(pieces, "{{else}}", t.list(node.ElseList, inner.inner(s.dot)))
	}
	return join(append(pieces, "{{end}}")...), nil
}
