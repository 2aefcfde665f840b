package structs

import (
	"regexp"
	"strconv"
	"strings"
)

// portPattern matches "${port.NAME}" with every "$" before it. There, and
// nowhere else, "$$" stands for one "$"; a "$" that is left over makes a reference.
var portPattern = regexp.MustCompile(`(\$+)\{port\.([A-Za-z0-9_-]+)\}`)

// PortEnvName returns the variable that gives a task the number of the named port.
func PortEnvName(name string) string {
	return "TWINE_PORT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// ExpandPorts replaces each "${port.NAME}" in the text of a spec by that port's
// number, and each "$${port.NAME}" by the literal "${port.NAME}". All else is
// plain text, and so is a reference to a port that is not in ports.
func ExpandPorts(text string, ports map[string]int) string {
	return portPattern.ReplaceAllStringFunc(text, func(match string) string {
		parts := portPattern.FindStringSubmatch(match)
		dollars, name := len(parts[1]), parts[2]
		literal := match[:dollars/2]

		if dollars%2 == 0 {
			return literal + match[dollars:]
		}
		if number, ok := ports[name]; ok {
			return literal + strconv.Itoa(number)
		}
		return match
	})
}

// EscapePorts returns the text that ExpandPorts turns back into literal.
func EscapePorts(literal string) string { return portPattern.ReplaceAllString(literal, "$1$0") }

// AppendPort adds a reference to the named port to the end of a spec's text.
func AppendPort(text, name string) string {
	dollars := text[len(strings.TrimRight(text, "$")):]
	return text + dollars + "${port." + name + "}"
}

// portReferences lists the ports that ExpandPorts would look up.
func portReferences(text string) []string {
	var names []string
	for _, parts := range portPattern.FindAllStringSubmatch(text, -1) {
		if len(parts[1])%2 == 1 {
			names = append(names, parts[2])
		}
	}
	return names
}
