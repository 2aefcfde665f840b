package reference

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// computed has the constants that comments name, and whose values cannot be read off the source.
var computed = map[string]string{
	"DefaultStopDelay":      structs.DefaultStopDelay.String(),
	"DefaultMaxUnavailable": fmt.Sprint(structs.DefaultMaxUnavailable),
	"DefaultTokenTTL":       structs.DefaultTokenTTL.String(),
	"DefaultDrainDeadline":  structs.DefaultDrainDeadline.String(),
	"DefaultSchedulerLease": structs.DefaultSchedulerLease.String(),
	"MaxExitLines":          fmt.Sprint(structs.MaxExitLines),
	"MaxExitLineBytes":      fmt.Sprint(structs.MaxExitLineBytes),
	"NICOffloads":           strings.Join(structs.NICOffloads, ", "),
}

// openKind takes any label, so its constants are no list of its words.
const openKind = "Level"

// wording puts the comments of one type into the words of a file or of JSON.
type wording struct {
	*comments

	kind string
	// names has the Markdown that takes the place of each Go name.
	names map[string]string
}

func (c *comments) wordingOf(kind string) wording {
	w := wording{comments: c, kind: kind, names: map[string]string{}}
	for _, known := range []map[string]string{c.constants, computed} {
		for name, value := range known {
			w.names[name] = literal(value)
		}
	}
	for _, field := range c.fields(kind) {
		w.names[field.name] = literal(field.key)
	}
	return w
}

// about returns the type's comment.
func (w wording) about() string {
	if declared := w.types[w.kind]; declared != nil {
		return w.reword(declared.doc)
	}
	return ""
}

func (w wording) field(key string) fieldComment {
	for _, field := range w.fields(w.kind) {
		if field.key == key {
			return field
		}
	}
	return fieldComment{}
}

// meaning returns the comment of the field that has a key in JSON, and the words of its type.
// A field that takes more or fewer than those quotes them in its comment.
func (w wording) meaning(key string) string {
	field := w.field(key)
	meaning := w.reword(field.doc)
	quoted := func(word string) bool { return strings.Contains(field.doc, `"`+word+`"`) }
	if words := w.words[field.kind]; len(words) > 0 && field.kind != openKind && !slices.ContainsFunc(words, quoted) {
		meaning += " Values: " + literals(words) + "."
	}
	return strings.TrimSpace(meaning)
}

// identifier matches a Go name, or text in quotes, within which there is none.
var identifier = regexp.MustCompile(`"[^"\n]*"|\b[A-Z]\w*`)

func (w wording) reword(comment string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(comment), "\n\n") {
		paragraphs = append(paragraphs, identifier.ReplaceAllStringFunc(plain(paragraph), func(word string) string {
			if name := w.names[word]; name != "" {
				return name
			}
			return word
		}))
	}
	return strings.Join(paragraphs, "\n\n")
}

// summary returns the first paragraph of the type's comment, as that of a block with the given name. The rest is for programmers.
func (w wording) summary(block string) string {
	first, _, _ := strings.Cut(w.about(), "\n\n")
	if rest, found := strings.CutPrefix(first, w.kind+" "); found {
		return literal(block) + " " + rest
	}
	return first
}
