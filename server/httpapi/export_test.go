package httpapi

import (
	"net/http"
	"time"
)

// StatusOfCode is the fixed status of each error code.
var StatusOfCode = statusOfCode

// Row is what tests need of a route.
type Row struct{ Name, Method, Path, Access, Summary string }

// Rows returns the route table.
func Rows() []Row {
	var rows []Row
	for _, r := range new(handler).table() {
		rows = append(rows, Row{r.name, r.method, r.path, r.access.String(), r.summary})
	}
	return rows
}

// NewWithBounds is New with bounds that a test can reach.
func NewWithBounds(config Config, keepAlive time.Duration, open int) http.Handler {
	h := newHandler(config)
	h.keepAlive, h.open = keepAlive, make(chan struct{}, open)
	return h
}
