// Package draft holds Twine jobs while they are made from another system's file, and prints them. It owns the
// notes on what did not carry over, and knows nothing of the other systems.
//
// Every string in a draft is a text: literal characters, with references among them to what is known only later.
package draft

import (
	"regexp"
	"strings"

	"github.com/twine/twine/structs"
)

// Kind says what a part of a text stands for.
type Kind byte

// The kinds.
const (
	Literal Kind = iota
	// Expression is in HCL, and gives one value. Splice gives a list, whose elements take its place in another.
	Expression
	Splice
	// Late is what the agent fills in as a task starts, such as "port.http" or "task.index".
	Late
	// Environment is a variable that comes from a template or a secret, which only a shell can put into an argument.
	Environment
)

// Part is a stretch of a text.
type Part struct {
	Kind Kind
	// Source is the characters, the expression or the name.
	Source string
	// Value is what an expression gives with the variables' defaults, if Known.
	Value string
	Known bool
}

// A reference is spelt in private-use characters, between two that Unicode reserves for
// such use. So a text can be cut and searched as any string, and no pattern matches within a reference.
const (
	referenceStart = "\uFDD2"
	referenceEnd   = "\uFDD3"
	firstByte      = 0xF0000
)

var referencePattern = regexp.MustCompile(`\x{FDD2}[\x{F0001}-\x{F0004}][\x{F0000}-\x{F00FF}]*\x{FDD3}`)

// String returns the part as a text.
func (p Part) String() string {
	if p.Kind == Literal {
		return p.Source
	}

	payload := string(rune(p.Kind)) + p.Source
	if p.Known {
		payload += "\x00" + p.Value
	}
	spelt := make([]rune, len(payload))
	for i := range spelt {
		spelt[i] = firstByte + rune(payload[i])
	}
	return referenceStart + string(spelt) + referenceEnd
}

func readReference(spelt string) Part {
	var payload []byte
	for _, character := range spelt[len(referenceStart) : len(spelt)-len(referenceEnd)] {
		payload = append(payload, byte(character-firstByte))
	}

	part := Part{Kind: Kind(payload[0])}
	part.Source, part.Value, part.Known = strings.Cut(string(payload[1:]), "\x00")
	return part
}

// Refer returns a text that is one reference.
func Refer(kind Kind, source string) string { return Part{Kind: kind, Source: source}.String() }

// Parts takes a text apart.
func Parts(text string) (parts []Part) {
	done := 0
	for _, span := range referencePattern.FindAllStringIndex(text, -1) {
		if span[0] > done {
			parts = append(parts, Part{Source: text[done:span[0]]})
		}
		parts, done = append(parts, readReference(text[span[0]:span[1]])), span[1]
	}
	if done < len(text) {
		parts = append(parts, Part{Source: text[done:]})
	}
	return parts
}

// Replace returns the text with what change gives in the place of each part.
func Replace(text string, change func(Part) string) string {
	var changed strings.Builder
	for _, part := range Parts(text) {
		changed.WriteString(change(part))
	}
	return changed.String()
}

// IsPlain reports whether a text has no reference.
func IsPlain(text string) bool { return !strings.Contains(text, referenceStart) }

// StartsWithReference reports whether how a text starts is not known yet.
func StartsWithReference(text string) bool { return strings.HasPrefix(text, referenceStart) }

// Has reports whether a text has a reference of the kind.
func Has(text string, kind Kind) bool {
	return strings.Contains(text, referenceStart+string(firstByte+rune(kind)))
}

// Settle returns the text as it is with the variables' defaults. What has none stays a reference.
func Settle(text string) string {
	return Replace(text, func(part Part) string {
		if part.Known {
			return part.Value
		}
		return part.String()
	})
}

// Show returns the text for people.
func Show(text string) string {
	return Replace(text, func(part Part) string {
		if part.Kind == Literal {
			return part.Source
		}
		return "${" + part.Source + "}"
	})
}

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// Name returns the nearest to text that can name a job, a port, a volume or a secret.
func Name(text string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(Show(Settle(text))), "-"), "-_")
	if name == "" {
		return "unnamed"
	}
	// Of a long path, the end says the most. Some room is left for a number that tells two apart.
	return strings.TrimLeft(name[max(0, len(name)-structs.MaxNameLength+4):], "-_")
}
