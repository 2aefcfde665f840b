package lookup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// shared are the functions that both languages have.
	shared = strings.Fields(`and or not eq ne lt le gt ge len index slice print printf println html js urlquery
		toJSON base64Encode base64Decode trimSpace toUpper toLower add`)
	lookUps = strings.Fields("env mustEnv envOrDefault service nomadService connect key keyOrDefault keyExists nomadVarExists nomadVar secret")
	renamed = map[string]string{
		"parseJSON": "fromJSON", "parseInt": "add 0", "parseUint": "add 0", "toUnescapedJSON": "toJSON",
		"sprig_upper": "toUpper", "sprig_lower": "toLower", "sprig_trim": "trimSpace", "sprig_toJson": "toJSON",
		"sprig_b64enc": "base64Encode", "sprig_b64dec": "base64Decode", "sprig_quote": `printf "%q"`,
	}

	// serviceQuery matches "TAG.NAME@DATACENTER~NEAR|FILTER".
	serviceQuery = regexp.MustCompile(`^(?:(.+)\.)?([\w-]+)([?@~|].*)?$`)
	// storePrefix matches the start of a path that says only which store it is in.
	storePrefix = regexp.MustCompile(`^/?(nomad/jobs/|[\w-]+/data/|secrets?/|kv/)`)
)

// call returns what a function gives. Piped says that the last argument comes by a pipe.
func (t *translator) call(function string, arguments []term, piped bool) (term, error) {
	if folded, can := fold(function, arguments); can {
		return constant(folded), nil
	}

	if function == "index" && len(arguments) == 2 && arguments[0].kind != ordinary {
		return t.index(arguments[0], arguments[1])
	}
	if name := cmp.Or(renamed[function], function); name != function || slices.Contains(shared, function) {
		return t.passOn(name, arguments, piped)
	}

	// With three arguments, nomadService chooses some of the endpoints.
	if function == "nomadService" && len(arguments) == 3 {
		t.world.Note("now gives all endpoints, and not a few: choose among them by .Index", function)
		arguments = arguments[2:]
	}
	if !slices.Contains(lookUps, function) {
		return term{}, missing(function)
	}
	if len(arguments) == 0 || !arguments[0].constant {
		return term{}, missing(function + " of a name that is not written out")
	}
	return t.lookUp(function, arguments[0].value, arguments[1:])
}

// fold works out the functions by which names are commonly put together.
func fold(function string, arguments []term) (string, bool) {
	const mostBytes = 1024

	var values []any
	for _, argument := range arguments {
		if !argument.constant || len(argument.value) > mostBytes {
			return "", false
		}
		values = append(values, argument.value)
	}

	switch {
	case function == "print":
		return fmt.Sprint(values...), true
	case function == "printf" && len(values) > 0 && strings.Count(arguments[0].value, "%") == len(values)-1 &&
		strings.Count(arguments[0].value, "%s") == len(values)-1:
		return fmt.Sprintf(arguments[0].value, values[1:]...), true
	case function == "replaceAll" && len(values) == 3:
		return strings.ReplaceAll(arguments[2].value, arguments[0].value, arguments[1].value), true
	}
	return "", false
}

func (t *translator) index(of, key term) (term, error) {
	switch {
	case of.kind == document && key.constant:
		return t.field(of, key.value)
	case of.kind == endpoints && key.source != "":
		element := of.element()
		element.source = "index " + of.operand() + " " + key.operand()
		return element, nil
	}
	return term{}, missing("index")
}

func (t *translator) passOn(function string, arguments []term, piped bool) (term, error) {
	words := []string{function}
	for _, argument := range arguments {
		if _, err := t.plain(argument, argument.usable()); err != nil {
			return term{}, err
		}
		words = append(words, argument.operand())
	}

	if last := len(words) - 1; piped {
		return term{source: arguments[last-1].source + " | " + strings.Join(words[:last], " ")}, nil
	}
	return term{source: strings.Join(words, " ")}, nil
}

func (t *translator) lookUp(function, name string, more []term) (term, error) {
	path := storePrefix.ReplaceAllString(name, "")
	switch function {
	case "env", "mustEnv":
		return termOf(t.world.Variable(name)), nil
	case "envOrDefault":
		if value := t.world.Variable(name); value != "" || len(more) != 1 {
			return termOf(value), nil
		}
		return more[0], nil
	case "service", "nomadService", "connect":
		return t.service(name, len(more) > 0)
	case "keyOrDefault":
		t.world.Note("has no default now: put that into the secret", "the key "+name)
		fallthrough
	case "key":
		return t.secret(path, "Consul's key "+name), nil
	case "keyExists", "nomadVarExists":
		t.world.Note("is taken to exist, as a job's secrets must: take out what does not apply", name)
		return term{source: "true"}, nil
	case "nomadVar":
		return term{kind: document, path: path, origin: "the variable " + name}, nil
	case "secret":
		if len(more) > 0 || strings.Contains(name, "/creds/") {
			t.world.Note("was made anew by Vault for each task, and a secret is not: renew it yourself, with twine secret put", name)
		}
		return term{kind: document, path: path, origin: "Vault's " + name, wrappers: []string{"Data", "data"}}, nil
	}
	return term{}, missing(function)
}

func (t *translator) service(query string, filtered bool) (term, error) {
	match := serviceQuery.FindStringSubmatch(query)
	if match == nil {
		return term{}, missing("the query " + query)
	}
	if filtered || match[1]+match[3] != "" {
		t.world.Note("now gives all of the job's healthy tasks: for a part of them, make that a job of its own", "the query "+query)
	}

	found := t.world.Service(match[2])
	return term{kind: endpoints, source: "service " + strconv.Quote(found.Job), name: match[2], service: found}, nil
}
