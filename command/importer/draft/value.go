package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Value is the HCL of an attribute's value. An empty one leaves the attribute out.
type Value string

// lineWidth is the length past which a list or a map takes a line for each element.
const lineWidth = 90

// Quote returns a text as a string, or no value for an empty one.
func Quote(text string) Value {
	if text == "" {
		return ""
	}
	return quote(text)
}

func quote(text string) Value {
	if parts := Parts(text); len(parts) == 1 && parts[0].Kind == Expression {
		return Value(parts[0].Source)
	}
	return Value(`"` + interpolate(text, escapeQuoted) + `"`)
}

var numberPattern = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$`)

// Bare is Quote for a field that takes a number or a truth value.
func Bare(text string) Value {
	if numberPattern.MatchString(text) {
		return Value(text)
	}
	return Quote(text)
}

// True returns "true", or no value.
func True(set bool) Value {
	if set {
		return "true"
	}
	return ""
}

// Lines returns a text as a heredoc, if it has several lines and all of it can be shown.
func Lines(text string) Value {
	if !strings.Contains(strings.TrimSuffix(text, "\n"), "\n") || strings.ContainsFunc(Show(text), IsHidden) {
		return quote(text)
	}

	end := "END"
	for i := 2; strings.Contains(Show(text), end); i++ {
		end = fmt.Sprint("END", i)
	}

	// HCL takes off the least indentation that any line has, so only a text that has a line with none can be given more.
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	opening, margin := "<<", ""
	if slices.ContainsFunc(lines, func(line string) bool { return line != "" && line[0] > ' ' && line[0] <= '~' }) {
		opening, margin = "<<-", "    "
	}
	for i, line := range lines {
		if lines[i] = interpolate(line, nil); margin != "" && strings.TrimSpace(line) != "" {
			lines[i] = margin + "  " + lines[i]
		}
	}

	heredoc := opening + end + "\n" + strings.Join(lines, "\n") + "\n" + margin + end
	if !strings.HasSuffix(text, "\n") {
		return Value("chomp(" + heredoc + "\n)")
	}
	return Value(heredoc)
}

// IsHidden reports whether a character could steer a terminal, or would not be seen.
func IsHidden(character rune) bool {
	return character != '\n' && character != '\t' && !unicode.IsGraphic(character)
}

// signsPattern matches the signs that would start an interpolation or a directive, or escape the one that follows.
var signsPattern = regexp.MustCompile(`[$%]+\{|[$%]+$`)

func interpolate(text string, escape func(string) string) string {
	var result strings.Builder
	parts := Parts(text)
	for i, part := range parts {
		if part.Kind != Literal {
			result.WriteString(Show(part.String()))
			continue
		}

		if escape != nil {
			part.Source = escape(part.Source)
		}
		result.WriteString(signsPattern.ReplaceAllStringFunc(part.Source, func(signs string) string {
			switch {
			case signs == "${" || signs == "%{":
				return signs[:1] + signs
			case strings.HasSuffix(signs, "{"):
				return `${"` + signs[:len(signs)-1] + `"}{`
			case i < len(parts)-1:
				return `${"` + signs + `"}`
			}
			return signs
		}))
	}
	return result.String()
}

var escapes = map[rune]string{'\\': `\\`, '"': `\"`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func escapeQuoted(literal string) string {
	var escaped strings.Builder
	for _, character := range literal {
		switch {
		case escapes[character] != "":
			escaped.WriteString(escapes[character])
		case IsHidden(character) && character <= 0xFFFF:
			fmt.Fprintf(&escaped, `\u%04x`, character)
		case IsHidden(character):
			fmt.Fprintf(&escaped, `\U%08x`, character)
		default:
			escaped.WriteRune(character)
		}
	}
	return escaped.String()
}

// List returns texts as a list, or no value for none.
func List(texts []string) Value {
	var lists, elements []string
	flush := func() {
		if len(elements) > 0 {
			lists, elements = append(lists, enclose("[", elements, ",", "]")), nil
		}
	}

	for _, text := range texts {
		if parts := Parts(text); len(parts) == 1 && parts[0].Kind == Splice {
			flush()
			lists = append(lists, parts[0].Source)
		} else {
			elements = append(elements, string(quote(text)))
		}
	}
	if flush(); len(lists) > 1 {
		return Value("concat(" + strings.Join(lists, ", ") + ")")
	}
	return Value(strings.Join(lists, ""))
}

func enclose(opening string, elements []string, separator, closing string) string {
	if line := opening + strings.Join(elements, ", ") + closing; len(line) <= lineWidth && (separator != "" || len(elements) == 1) {
		return line
	}
	return opening + "\n" + strings.Join(elements, separator+"\n") + separator + "\n" + closing
}

// Map holds texts by their keys, in the order in which they were first set.
type Map struct {
	keys   []string
	values map[string]string
}

// Set gives key a value.
func (m *Map) Set(key, value string) {
	if m.values == nil {
		m.values = map[string]string{}
	}
	if _, has := m.values[key]; !has {
		m.keys = append(m.keys, key)
	}
	m.values[key] = value
}

// Get returns the value of key.
func (m *Map) Get(key string) (value string, has bool) {
	value, has = m.values[key]
	return value, has
}

// Delete removes key.
func (m *Map) Delete(key string) {
	if _, has := m.values[key]; has {
		delete(m.values, key)
		m.keys = slices.DeleteFunc(m.keys, func(other string) bool { return other == key })
	}
}

// Keys returns a copy of the keys.
func (m *Map) Keys() []string { return slices.Clone(m.keys) }

func (m *Map) value(write func(string) Value) Value {
	var pairs []string
	for _, key := range m.keys {
		name := key
		if !hclsyntax.ValidIdentifier(key) || key == "for" {
			name = `"` + interpolate(key, escapeQuoted) + `"`
		}
		pairs = append(pairs, name+" = "+string(write(m.values[key])))
	}

	if len(pairs) == 0 {
		return ""
	}
	return Value(enclose("{", pairs, "", "}"))
}
