// Package render turns a template's text into a file's content, within bounds of size and time. Servers use it to
// check a job and to learn what it names, and agents to make its files. It knows nothing of where the inputs come from.
package render

import (
	"fmt"
	"slices"
	"text/template"
	"text/template/parse"

	"github.com/twine/twine/structs"
)

// MaxServices bounds the jobs that one template reads.
const MaxServices = 256

// Template is a text that has been read.
type Template struct {
	// Secrets, Services and Ports are what it names, and API says that it calls api.
	Secrets  []string
	Services []structs.JobID
	Ports    []string
	API      bool

	entitlement string
	parsed      *template.Template
}

// Parse reads a template of a job in the entitlement.
func Parse(spec structs.Template, entitlement string) (*Template, error) {
	parsed, err := template.New(spec.Path).Option("missingkey=error").Funcs((&rendering{}).functions()).Parse(spec.Text)
	if err != nil {
		return nil, err
	}

	t := &Template{entitlement: entitlement, parsed: parsed}
	for _, defined := range parsed.Templates() {
		if err := t.inspect(defined.Root); err != nil {
			return nil, err
		}
	}
	if len(t.Services) > MaxServices {
		return nil, structs.Errorf(structs.CodeTooLarge, "it reads more than %d jobs", MaxServices)
	}
	return t, nil
}

// step is put at the start of each list of actions. Every loop and every call passes one, so that is where time is checked.
var step = template.Must(template.New("").Funcs(template.FuncMap{stepFunction: func() string { return "" }}).
	Parse("{{" + stepFunction + "}}")).Root.Nodes[0]

func (t *Template) inspect(nodes ...parse.Node) (err error) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.ListNode:
			if node != nil {
				err = t.inspect(node.Nodes...)
				node.Nodes = slices.Insert(node.Nodes, 0, step)
			}
		case *parse.IfNode:
			err = t.inspect(node.Pipe, node.List, node.ElseList)
		case *parse.RangeNode:
			err = t.inspect(node.Pipe, node.List, node.ElseList)
		case *parse.WithNode:
			err = t.inspect(node.Pipe, node.List, node.ElseList)
		case *parse.ActionNode:
			err = t.inspect(node.Pipe)
		case *parse.TemplateNode:
			err = t.inspect(node.Pipe)
		case *parse.ChainNode:
			err = t.inspect(node.Node)
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds) && err == nil; i++ {
				err = t.inspectCall(node.Cmds[i].Args)
			}
		case *parse.IdentifierNode:
			err = t.note(node, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Template) inspectCall(words []parse.Node) error {
	if function, named := words[0].(*parse.IdentifierNode); named {
		if err := t.note(function, words[1:]); err != nil {
			return err
		}
		words = words[1:]
	}
	return t.inspect(words...)
}

// note records what a call names. The names are plain text, so that all inputs are known before anything is rendered.
func (t *Template) note(function *parse.IdentifierNode, arguments []parse.Node) (err error) {
	t.API = t.API || function.Ident == "api"
	if !slices.Contains([]string{"secret", "service", "tasks", "port"}, function.Ident) {
		return nil
	}

	var name *parse.StringNode
	if len(arguments) == 1 {
		name, _ = arguments[0].(*parse.StringNode)
	}
	switch {
	case name == nil:
		err = fmt.Errorf(`%s takes one name in quotes, as in {{%[1]s "NAME"}}`, function.Ident)
	case function.Ident == "secret":
		t.Secrets, err = appendOnce(t.Secrets, name.Text), structs.ValidateName("secret", name.Text)
	case function.Ident == "port":
		t.Ports = appendOnce(t.Ports, name.Text)
	default:
		var id structs.JobID
		id, err = structs.ParseJobID(name.Text, t.entitlement)
		t.Services = appendOnce(t.Services, id)
	}

	if err != nil {
		where, _ := t.parsed.ErrorContext(function)
		return fmt.Errorf("template: %s: %w", where, err)
	}
	return nil
}

// appendOnce stops just past every limit on names, which keeps its cost bounded.
func appendOnce[T comparable](list []T, item T) []T {
	if len(list) > MaxServices || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
