package structs

// Page picks a part of a list.
type Page struct {
	// After is the Next of the page before. It is opaque.
	After string
	// Limit is the most items to return.
	Limit int
	// Scope leaves out what belongs to other entitlements.
	Scope Scope
}

// The number of items in a page.
const (
	DefaultPageLimit = 1000
	MaxPageLimit     = 10000
)
