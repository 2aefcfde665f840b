package vault

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Masked takes the place of a secret.
const Masked = "[secret]"

// leastMasked is the shortest line of a secret that is masked. A shorter one is as likely a common word.
const leastMasked = 6

// Mask hides secrets that a text repeats as they are, or in a common encoding. The nil Mask hides nothing.
type Mask struct{ replacer *strings.Replacer }

// NewMask returns one for each line of the values, so that it works on one line of a log at a time.
func NewMask(values [][]byte) *Mask {
	var lines []string
	for _, value := range values {
		for line := range bytes.Lines(value) {
			if line = bytes.TrimSpace(line); len(line) >= leastMasked {
				lines = append(lines, forms(string(line))...)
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

// forms returns a line as it is, and as a template's functions encode it.
func forms(line string) []string {
	quoted, _ := json.Marshal(line) // Any text has that form.
	escaped := string(quoted[1 : len(quoted)-1])
	return slices.Compact([]string{line, escaped, url.QueryEscape(line), base64.StdEncoding.EncodeToString([]byte(line))})
}

// Apply returns the text without the secrets.
func (m *Mask) Apply(text string) string {
	if m == nil {
		return text
	}
	return m.replacer.Replace(text)
}
