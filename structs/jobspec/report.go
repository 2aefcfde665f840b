package jobspec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
)

// maxNotes bounds the errors, and the warnings, that one reading shows.
const maxNotes = 20

// note is a sentence about a place in a file. The place may be just the file, or empty.
type note struct {
	where   hcl.Range
	message string
}

func (n note) String() string {
	const most = 500
	message := n.message
	if len(message) > most {
		message = message[:most] + "..."
	}

	if n.where.Filename == "" {
		return printable(message)
	}
	return printable(position(n.where) + ": " + message)
}

// position returns "FILE:LINE:COLUMN", or "FILE" for a place with no line.
func position(where hcl.Range) string {
	if where.Start.Line == 0 {
		return where.Filename
	}
	return fmt.Sprintf("%s:%d:%d", where.Filename, where.Start.Line, where.Start.Column)
}

type notes struct {
	kept []note
	full bool
}

func (n *notes) add(where hcl.Range, message string) {
	switch added := (note{where, message}); {
	case slices.Contains(n.kept, added):
	case len(n.kept) == maxNotes:
		n.full = true
	default:
		n.kept = append(n.kept, added)
	}
}

// lines returns the notes in the order of their places; kind is what to call them.
func (n *notes) lines(kind string) []string {
	slices.SortStableFunc(n.kept, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.where.Filename, b.where.Filename),
			cmp.Compare(a.where.Start.Byte, b.where.Start.Byte))
	})

	var lines []string
	for _, kept := range n.kept {
		lines = append(lines, kept.String())
	}
	if n.full {
		lines = append(lines, "more "+kind+" are left out")
	}
	return lines
}

// report gathers what one reading has to tell its user.
type report struct {
	errors, warnings notes
	// pastLimit says that some error is for a limit of size, nesting or count.
	pastLimit bool
}

func (r *report) fail(where hcl.Range, format string, args ...any) {
	r.errors.add(where, fmt.Sprintf(format, args...))
}

func (r *report) tooLarge(where hcl.Range, format string, args ...any) {
	r.pastLimit = true
	r.fail(where, format, args...)
}

func (r *report) warn(where hcl.Range, format string, args ...any) {
	r.warnings.add(where, fmt.Sprintf(format, args...))
}

// refuse records err, after a prefix that says what it is about.
func (r *report) refuse(where hcl.Range, prefix string, err error) {
	r.pastLimit = r.pastLimit || structs.CodeOf(err) == structs.CodeTooLarge
	r.fail(where, "%s%v", prefix, err)
}

// accept records HCL's own errors, and reports whether there were none.
func (r *report) accept(diagnostics hcl.Diagnostics) bool {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == hcl.DiagError && !r.errors.full {
			where := cmp.Or(diagnostic.Subject, &hcl.Range{})
			r.fail(*where, "%s: %s", diagnostic.Summary, strings.Join(strings.Fields(diagnostic.Detail), " "))
		}
	}
	return !diagnostics.HasErrors()
}

func (r *report) failed() bool { return len(r.errors.kept) > 0 }

func (r *report) err() error {
	if !r.failed() {
		return nil
	}

	code := structs.CodeInvalid
	if r.pastLimit {
		code = structs.CodeTooLarge
	}
	return &structs.Error{Code: code, Message: strings.Join(r.errors.lines("errors"), "\n")}
}

func invalid(format string, args ...any) error {
	return structs.Errorf(structs.CodeInvalid, format, args...)
}

// quote makes a user's text short enough to show in a message.
func quote(text string) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}

// printable keeps text from a file, or a file's name, from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
