package structs

import (
	"strconv"
	"strings"
)

// Nearest returns the known name of which name is most likely a misspelling,
// or "" if none is close. Among equals it takes the first.
func Nearest(name string, known []string) string {
	if len(name) > MaxMemberNameLength {
		return ""
	}

	nearest, least := "", 2+min(len(name)/4, 2)
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if distance := editDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// DidYouMean returns `; did you mean "NEAREST"?` to end a message with, or "".
func DidYouMean(name string, known []string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return "; did you mean " + strconv.Quote(nearest) + "?"
	}
	return ""
}

// editDistance counts the bytes to add, drop, change or swap to turn a into b.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}

	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
