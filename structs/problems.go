package structs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxProblems bounds what one validation reports.
const maxProblems = 20

// problems gathers what is wrong with the fields of one input.
type problems []*Error

// add records err, whose message is a whole sentence, against field. A nil err is no problem.
func (p *problems) add(field string, err error) {
	if err != nil && len(*p) < maxProblems {
		*p = append(*p, &Error{Code: CodeOf(err), Message: err.Error(), Field: field})
	}
}

// invalid records a sentence that has field as its subject.
func (p *problems) invalid(field, format string, args ...any) {
	p.add(field, invalid("%s %s", field, fmt.Sprintf(format, args...)))
}

// fits reports whether size is within limit, and records it if it is not.
func (p *problems) fits(field string, size, limit int, unit string) bool {
	if size > limit {
		p.add(field, Errorf(CodeTooLarge, "%s has %d %s; the limit is %d", field, size, unit, limit))
	}
	return size <= limit
}

// first returns the first problem, or nil.
func (p problems) first() error {
	if len(p) == 0 {
		return nil
	}
	return p[0]
}

// checkRange records a value that is outside least and most.
func checkRange[T cmp.Ordered](p *problems, field string, value, least, most T) {
	if value < least || value > most {
		p.invalid(field, "is %v; it must be from %v to %v", value, least, most)
	}
}

// checkChoice records a value that is none of the choices, and reports whether it is one.
func checkChoice[T ~string](p *problems, field string, value T, choices ...T) bool {
	if slices.Contains(choices, value) {
		return true
	}

	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	p.invalid(field, "is %s, not one of %s%s", quote(string(value)), strings.Join(names, ", "), DidYouMean(string(value), names))
	return false
}

func invalid(format string, args ...any) error { return Errorf(CodeInvalid, format, args...) }

// quote makes a user's text safe and short enough to show in a message.
func quote(text string) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}
