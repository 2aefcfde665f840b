package peer

import (
	"strings"
	"unicode"
)

// OneLine makes the words of a task, a script or a controller one line that cannot steer a terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
