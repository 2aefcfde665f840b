// Package paging says which part of a list a request wants. It knows nothing of HTTP, or of what is listed.
package paging

import (
	"strings"

	"github.com/twine/twine/structs"
)

// Page picks a part of a list.
type Page struct {
	// After is the Next of the page before. It is opaque.
	After string
	// Limit is the most items to return.
	Limit int
	// Scope leaves out what belongs to other entitlements.
	Scope structs.Scope
	// Search leaves out what does not have it in its name, in the lists that take one. It is in lower case.
	Search string
}

// Finds reports whether the name passes the page's search.
func (p Page) Finds(name string) bool {
	return p.Search == "" || strings.Contains(strings.ToLower(name), p.Search)
}
