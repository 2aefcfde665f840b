package lookup

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs"
)

// kind says what is known of a value.
type kind int

const (
	ordinary kind = iota
	// endpoints is a service's list, and endpoint one of them.
	endpoints
	endpoint
	// document is a secret of Vault's or a variable of Nomad's. It has no counterpart, but each of its fields is a secret.
	document
	// secret is such a field, or one of Consul's keys.
	secret
)

// term is a value in Twine's language.
type term struct {
	kind kind
	// source is a pipeline that gives it. Printed, if set, is a template that gives it more plainly.
	source, printed string
	// constant says that it is known to be value.
	constant bool
	value    string

	name    string
	service Service
	// path and origin say which document it is, and wrappers which fields lead to its own.
	path, origin string
	wrappers     []string
}

// named returns the term as a variable or "." has it.
func (v term) named(name string) term {
	if v.kind == document {
		return v
	}
	return term{kind: v.kind, source: name, name: v.name, service: v.service}
}

func (v term) element() term {
	if v.kind != endpoints {
		return term{}
	}
	return term{kind: endpoint, name: v.name, service: v.service}
}

// usable refuses a value that can only be printed.
func (v term) usable() error {
	if v.source == "" && v.kind != document {
		return missing("computing with a port whose name is not known")
	}
	return nil
}

// operand returns the term as a function's argument.
func (v term) operand() string {
	if _, err := strconv.Unquote(v.source); err != nil && strings.Contains(v.source, " ") {
		return "(" + v.source + ")"
	}
	return v.source
}

func constant(value string) term {
	return term{source: strconv.Quote(value), printed: draft.Verbatim(value), constant: true, value: value}
}

// plain refuses a value that cannot be handed on as it is.
func (t *translator) plain(value term, err error) (term, error) {
	if err == nil && value.kind == document {
		return term{}, missing("all of " + value.origin)
	}
	return value, err
}

func (t *translator) pipeline(pipe *parse.PipeNode, s scope) (value term, err error) {
	if len(pipe.Cmds) > maxDepth {
		return term{}, missing("a pipeline this long")
	}

	var piped []term
	for _, command := range pipe.Cmds {
		if value, err = t.command(command.Args, piped, s); err != nil {
			return term{}, err
		}
		piped = []term{value}
	}
	return value, nil
}

func (t *translator) command(words []parse.Node, piped []term, s scope) (term, error) {
	function, isCall := words[0].(*parse.IdentifierNode)
	if !isCall {
		if len(words)+len(piped) > 1 {
			return term{}, missing(words[0].String())
		}
		return t.word(words[0], s)
	}

	var arguments []term
	for _, word := range words[1:] {
		argument, err := t.word(word, s)
		if err != nil {
			return term{}, err
		}
		arguments = append(arguments, argument)
	}
	return t.call(function.Ident, append(arguments, piped...), len(piped) > 0)
}

func (t *translator) word(word parse.Node, s scope) (term, error) {
	switch word := word.(type) {
	case *parse.StringNode:
		return constant(word.Text), nil
	case *parse.IdentifierNode:
		return t.call(word.Ident, nil, false)
	case *parse.PipeNode:
		if len(word.Decl) > 0 {
			return term{}, missing(word.String())
		}
		return t.pipeline(word, s)
	case *parse.DotNode:
		return t.fields(s.dot, nil, ".")
	case *parse.FieldNode:
		return t.fields(s.dot, word.Ident, word.String())
	case *parse.VariableNode:
		return t.fields(s.variables[word.Ident[0]], word.Ident[1:], word.String())
	case *parse.ChainNode:
		value, err := t.word(word.Node, s)
		if err != nil {
			return term{}, err
		}
		return t.fields(value, word.Field, word.String())
	}
	return term{source: word.String()}, nil
}

// fields follows names from a value. Spelt is how all that was written.
func (t *translator) fields(value term, names []string, spelt string) (_ term, err error) {
	if value.source == "" && value.kind != document {
		return term{}, missing(spelt)
	}

	for _, name := range names {
		if value, err = t.field(value, name); err != nil {
			return term{}, err
		}
	}
	return value, nil
}

func (t *translator) field(of term, name string) (term, error) {
	switch of.kind {
	case endpoint:
		return endpointField(of, name)
	case document:
		if at := slices.Index(of.wrappers, name); at >= 0 {
			of.wrappers = of.wrappers[at+1:]
			return of, nil
		}
		return t.secret(of.path+"-"+name, name+" of "+of.origin), nil
	case secret:
		if name == "Value" {
			return of, nil
		}
	case ordinary:
		return term{source: dotted(of, name)}, nil
	}
	return term{}, missing("." + name)
}

func dotted(of term, name string) string { return strings.TrimSuffix(of.operand(), ".") + "." + name }

func endpointField(of term, name string) (term, error) {
	switch ports := dotted(of, "Ports"); name {
	case "Address", "NodeAddress":
		return term{source: dotted(of, "Address")}, nil
	case "Node":
		return term{source: dotted(of, "Machine")}, nil
	case "Name":
		return constant(of.name), nil
	case "ID":
		return term{source: "print " + strconv.Quote(of.name+"-") + " " + dotted(of, "Index")}, nil
	case "Port":
		if of.service.Port != "" {
			return term{source: "index " + ports + " " + strconv.Quote(of.service.Port)}, nil
		}
		return term{printed: "{{range " + ports + "}}{{.}}{{break}}{{end}}"}, nil
	}
	return term{}, missing("." + name + " of a service")
}

func (t *translator) secret(path, origin string) term {
	return term{kind: secret, source: "secret " + strconv.Quote(t.world.Secret(path, origin))}
}

// secretPrefix marks a variable of the task that is in truth a secret.
const secretPrefix = "secret "

// Secret returns the text by which World.Variable says that a variable holds the secret of that name.
func Secret(name string) string { return draft.Refer(draft.Environment, secretPrefix+name) }

// termOf returns a text, with its references, as a value.
func termOf(text string) term {
	if draft.IsPlain(text) {
		return constant(text)
	}

	var sources, printed []string
	for _, part := range draft.Parts(text) {
		source := "env " + strconv.Quote(part.Source)
		switch name, isSecret := strings.CutPrefix(part.Source, secretPrefix); {
		case part.Kind == draft.Literal:
			sources, printed = append(sources, strconv.Quote(part.Source)), append(printed, draft.Verbatim(part.Source))
			continue
		case part.Kind == draft.Expression || part.Kind == draft.Splice:
			sources, printed = append(sources, "`"+part.String()+"`"), append(printed, part.String())
			continue
		case part.Kind == draft.Late && strings.HasPrefix(part.Source, "port."):
			source = "port " + strconv.Quote(strings.TrimPrefix(part.Source, "port."))
		case part.Kind == draft.Late:
			source = "env " + strconv.Quote(structs.ReferenceEnvName(part.Source))
		case isSecret:
			source = "secret " + strconv.Quote(name)
		}
		sources, printed = append(sources, "("+source+")"), append(printed, "{{"+source+"}}")
	}

	// Nomad's variables are all text, and print puts a space only between two values that are not.
	return term{source: "print " + strings.Join(sources, " "), printed: join(printed...)}
}

var (
	onlySecret  = regexp.MustCompile(`^\{\{secret "([\w-]+)"\}\}$`)
	portAction  = regexp.MustCompile(`\{\{port "([\w-]+)"\}\}`)
	opensOrEnds = regexp.MustCompile(`\{\{(if |with |range |define |end\}\})`)
)

// OnlySecret returns the name of the secret, if a translated template gives that and nothing else.
func OnlySecret(template string) (name string, is bool) {
	if match := onlySecret.FindStringSubmatch(template); match != nil {
		return match[1], true
	}
	return "", false
}

// OnlyVariables returns a translated template as a text, if it needs no more than a job's env can have.
func OnlyVariables(template string) (text string, is bool) {
	text = portAction.ReplaceAllStringFunc(template, func(action string) string {
		return draft.Refer(draft.Late, "port."+portAction.FindStringSubmatch(action)[1])
	})
	for _, reference := range []string{"task.ip", "task.index", "task.machine", "task.fencing_number"} {
		text = strings.ReplaceAll(text, termOf(draft.Refer(draft.Late, reference)).printed, draft.Refer(draft.Late, reference))
	}
	return text, !strings.Contains(text, "{{")
}

// Nesting returns how many more loops and conditions a part of a translated template opens than it ends.
func Nesting(template string) (depth int) {
	for _, action := range opensOrEnds.FindAllString(template, -1) {
		if action == "{{end}}" {
			depth--
		} else {
			depth++
		}
	}
	return depth
}
