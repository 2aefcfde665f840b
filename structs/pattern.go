package structs

import (
	"regexp"
	"sync"
)

// lazyPattern is compiled at its first use. A counted repeat compiles to a copy for each count, so
// patterns that bound a length would cost every process memory and time at its start.
type lazyPattern func() *regexp.Regexp

func lazily(pattern string) lazyPattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (p lazyPattern) MatchString(text string) bool { return p().MatchString(text) }
