package draft

import (
	"slices"
	"strings"
	"unicode"
)

// Block is a block of HCL.
type Block struct {
	Type, Label string
	// Comment goes above it.
	Comment string

	attributes []attribute
	blocks     []*Block
}

// attribute is an empty line if it has no name.
type attribute struct {
	name  string
	value Value
}

// Set gives an attribute its value, unless that is empty.
func (b *Block) Set(name string, value Value) *Block {
	switch at := slices.IndexFunc(b.attributes, func(a attribute) bool { return a.name == name }); {
	case value == "":
	case at >= 0:
		b.attributes[at].value = value
	default:
		b.attributes = append(b.attributes, attribute{name, value})
	}
	return b
}

// Has reports whether the attribute is set.
func (b *Block) Has(name string) bool {
	return slices.ContainsFunc(b.attributes, func(a attribute) bool { return a.name == name })
}

// Add puts a new block into b, and returns it.
func (b *Block) Add(kind, label string) *Block {
	b.blocks = append(b.blocks, &Block{Type: kind, Label: label})
	return b.blocks[len(b.blocks)-1]
}

// One returns the block of a type of which there is one at most. It is left out while it is empty.
func (b *Block) One(kind string) *Block {
	if at := slices.IndexFunc(b.blocks, func(inner *Block) bool { return inner.Type == kind }); at >= 0 {
		return b.blocks[at]
	}
	return b.Add(kind, "")
}

// part starts a new paragraph of attributes.
func (b *Block) part() *Block {
	b.attributes = append(b.attributes, attribute{})
	return b
}

// source returns the block with no indentation or alignment.
func (b *Block) source() string {
	var body string
	for _, a := range b.attributes {
		if a.name != "" {
			body += a.name + " = " + string(a.value) + "\n"
		} else if body != "" && !strings.HasSuffix(body, "\n\n") {
			body += "\n"
		}
	}

	paragraphs := []string{strings.TrimRight(body, "\n")}
	for _, inner := range b.blocks {
		paragraphs = append(paragraphs, inner.source())
	}
	body = joinParagraphs(paragraphs)

	head := comment(b.Comment) + b.Type
	if b.Label != "" {
		head += " " + string(quote(Show(b.Label)))
	}
	switch {
	case body == "" && b.Label == "":
		return ""
	case body == "":
		return head + " {}"
	case !strings.Contains(body, "\n") && len(b.blocks) == 0 && len(body) < lineWidth/2 && b.Type != "job":
		return head + " { " + body + " }"
	}
	return head + " {\n" + body + "\n}"
}

func joinParagraphs(paragraphs []string) string {
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}

// comment returns each line of text as lines of a comment, of which the later ones are indented.
func comment(text string) string {
	const width = 110

	var result strings.Builder
	for line := range strings.Lines(text) {
		current := "#"
		for i, word := range strings.Fields(printable(line)) {
			if i > 0 && len(current)+len(word) >= width {
				result.WriteString(current + "\n")
				current = "#  "
			}
			current += " " + word
		}
		result.WriteString(current + "\n")
	}
	return result.String()
}

// printable returns a text as one line that steers no terminal.
func printable(text string) string {
	return strings.Map(func(character rune) rune {
		switch {
		case unicode.IsSpace(character):
			return ' '
		case IsHidden(character):
			return unicode.ReplacementChar
		}
		return character
	}, Show(text))
}
