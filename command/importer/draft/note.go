package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxShown bounds a text that a note quotes.
const maxShown = 80

// Note says what did not carry over as it was, and what to do about it.
type Note struct {
	// Line is in the file that was read.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Notes are those of a job, or of a whole file.
type Notes struct{ noted map[Note]bool }

// Note adds one. A text among the arguments is cut short.
func (n *Notes) Note(line int, format string, args ...any) {
	for i, argument := range args {
		if text, is := argument.(string); is {
			args[i] = shorten(text)
		}
	}

	if n.noted == nil {
		n.noted = map[Note]bool{}
	}
	n.noted[Note{Line: line, Message: printable(fmt.Sprintf(format, args...))}] = true
}

// Advice is a sentence of the importer's own, which Note does not cut.
type Advice string

func shorten(text string) string {
	if shown := []rune(Show(text)); len(shown) > maxShown {
		return string(shown[:maxShown]) + "..."
	}
	return Show(text)
}

func sorted(all ...*Notes) []Note {
	list := []Note{}
	for _, notes := range all {
		for note := range notes.noted {
			list = append(list, note)
		}
	}
	slices.SortFunc(list, func(a, b Note) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
	return slices.Compact(list)
}

func (n *Notes) after(heading string) string {
	if len(n.noted) > 0 {
		heading += "\n\n"
	}
	for _, note := range sorted(n) {
		heading += fmt.Sprintf("NOTE line %d: %s\n", note.Line, note.Message)
	}
	return heading
}
