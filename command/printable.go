package command

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isControl(r rune) bool {
	return r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r))
}

// printable writes control characters, and bytes that are not UTF-8, as Go escapes.
func printable(text string) string {
	var result strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			result.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			result.WriteString(text[:size])
		}
		text = text[size:]
	}
	return result.String()
}

// tamed keeps another user's item from steering a terminal. A file gets every byte as it is.
func tamed(w io.Writer) io.Writer {
	if _, _, terminal := terminalSize(w); terminal {
		return printableWriter{w}
	}
	return w
}

type printableWriter struct{ io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	_, err := io.WriteString(w.Writer, strings.Join(lines, "\n"))
	return len(text), err
}
