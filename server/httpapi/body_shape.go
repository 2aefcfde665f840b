package httpapi

import (
	"fmt"

	"github.com/twine/twine/structs"
)

// The bounds on a body's shape. Two bytes of an array can decode to a struct of
// hundreds, so a bound on size alone does not bound memory.
const (
	maxDepth  = 16
	maxValues = structs.MaxCount
	maxItems  = structs.MaxJobsPerRequest
)

// longArray is the key of the one array that may pass maxItems. Its items decode to little.
const longArray = "indexes"

// container is an array or object that is open.
type container struct {
	// name is the key that it is the value of.
	name   []byte
	commas int
}

// checkShape refuses deep nesting and long arrays in one pass that builds
// nothing. It leaves syntax to the decoder.
func checkShape(body []byte) error {
	open := make([]container, 1, maxDepth+2)
	var lastString, key []byte
	values := 0

	for i := 0; i < len(body); i++ {
		inside := &open[len(open)-1]

		switch body[i] {
		case '"':
			end := endOfString(body, i+1)
			lastString, i = body[i+1:end], end
		case ':':
			key = lastString
		case ',':
			if values++; values >= maxValues {
				return open[0].refuse("has over %d values", maxValues)
			}
			if inside.commas++; inside.commas >= maxItems && string(inside.name) != longArray {
				return inside.refuse("has over %d items", maxItems)
			}
		case '{', '[':
			if open = append(open, container{name: key}); len(open)-1 > maxDepth {
				return open[maxDepth].refuse("is nested over %d levels deep", maxDepth)
			}
		case '}', ']':
			key, open = inside.name, open[:max(1, len(open)-1)]
		}
	}
	return nil
}

// endOfString returns the place of the quote that ends a string, or len(body).
func endOfString(body []byte, start int) int {
	for i := start; i < len(body); i++ {
		switch body[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(body)
}

func (c container) refuse(format string, limit int) error {
	field, subject := clip(string(c.name)), "the body"
	if field != "" {
		subject = fmt.Sprintf("%q", field)
	}
	return refuse(structs.CodeTooLarge, field, "%s %s, which is the limit", subject, fmt.Sprintf(format, limit))
}
