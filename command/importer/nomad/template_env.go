package nomad

import (
	"regexp"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/lookup"
)

// assignment matches a line of a template that sets a variable, with any actions before the name.
var assignment = regexp.MustCompile(`^\s*((?:\{\{.*?\}\}\s*)*?)(?:export\s+)?([A-Za-z_][\w.-]*)\s*=\s*(.*?)\s*$`)

// takeVariables gives the task the variables that a template with env = true sets. It returns the lines
// that are known only once the template is rendered, in the form that env_files reads.
func (t *task) takeVariables(line int, text string) string {
	var rest strings.Builder
	depth := 0
	for written := range strings.Lines(text) {
		written = strings.TrimSpace(written)
		outside := depth == 0
		depth += lookup.Nesting(written)

		match := assignment.FindStringSubmatch(written)
		switch {
		case match == nil && (written == "" || written[0] == '#') && !strings.Contains(written, "{{"):
		case match == nil:
			rest.WriteString(written + "\n")
		case outside && depth == 0 && match[1] == "" && t.takeVariable(line, match[2], match[3]):
		default:
			t.rendered[match[2]] = true
			t.process.Env.Delete(match[2])
			rest.WriteString(strings.TrimSpace(match[1]) + match[2] + "=" + unquote(match[3]) + "\n")
		}
	}
	return rest.String()
}

// takeVariable reports whether the value needs no rendering.
func (t *task) takeVariable(line int, name, value string) bool {
	value = unquote(value)
	if secret, is := lookup.OnlySecret(value); is {
		other, taken := t.out.SecretEnv.Get(name)
		if _, plain := t.out.Main.Env.Get(name); taken && other != secret || plain && !t.isMain() {
			return false
		}

		t.process.Env.Delete(name)
		t.out.SecretEnv.Set(name, secret)
		t.rendered[name] = true
		return true
	}

	value, is := lookup.OnlyVariables(value)
	if is {
		t.env[name] = value
		t.setEnv(line, name, value)
	}
	return is
}

var (
	// quoted matches a value in quotes, with the ends of any actions around the line.
	quoted = regexp.MustCompile(`^(?:"(.*)"|'(.*)')\s*((?:\{\{(?:end|else)\}\}\s*)*)(?:\s#[^{]*)?$`)
	// quotedByAction matches an action that puts its value in quotes.
	quotedByAction = regexp.MustCompile(` \| toJSON\}\}((?:\{\{end\}\})*)$`)
	remark         = regexp.MustCompile(`\s+#[^{}]*$`)
	unescape       = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// unquote returns what a value means, as Nomad reads a file of variables.
func unquote(value string) string {
	if match := quoted.FindStringSubmatch(value); match != nil {
		if !strings.Contains(match[1], "{{") && draft.IsPlain(match[1]) {
			match[1] = unescape.Replace(match[1])
		}
		return match[1] + match[2] + match[3]
	}
	return quotedByAction.ReplaceAllString(remark.ReplaceAllString(value, ""), "}}$1")
}
