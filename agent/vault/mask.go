package vault

import (
	"bytes"
	"slices"
	"strings"
)

// Masked takes the place of a secret.
const Masked = "[secret]"

// leastMasked is the shortest line of a secret that is masked. A shorter one is as likely a common word.
const leastMasked = 6

// Mask hides secrets that a text repeats as they are. The nil Mask hides nothing.
type Mask struct{ replacer *strings.Replacer }

// NewMask returns one for each line of the values, so that it works on one line of a log at a time.
func NewMask(values [][]byte) *Mask {
	var lines []string
	for _, value := range values {
		for line := range bytes.Lines(value) {
			if line = bytes.TrimSpace(line); len(line) >= leastMasked {
				lines = append(lines, string(line))
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}

	// Of two that start alike, the longer must be tried first.
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, line := range lines {
		pairs = append(pairs, line, Masked)
	}
	return &Mask{strings.NewReplacer(pairs...)}
}

// Apply returns the text without the secrets.
func (m *Mask) Apply(text string) string {
	if m == nil {
		return text
	}
	return m.replacer.Replace(text)
}
