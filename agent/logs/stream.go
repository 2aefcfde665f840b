package logs

import (
	"bytes"
	"time"
	"unicode/utf8"
)

// Stream cuts a run's stdout or stderr into lines. It is for one goroutine at a time.
type Stream struct {
	log            *RunLog
	whole, partial kind

	// pending is the start of a line whose end has not come.
	pending      []byte
	pendingSince time.Time
	// unfinished says that the last record was partial.
	unfinished bool
}

// Append takes the next bytes of output.
func (s *Stream) Append(output []byte) {
	s.log.write(func(add func(kind, []byte)) {
		for len(output) > 0 {
			text, rest, ended := bytes.Cut(output, []byte{'\n'})
			output = rest
			if !ended && wholeRunes(s.pending) == 0 {
				s.pendingSince = s.log.store.now()
			}
			if len(s.pending) > 0 {
				text, s.pending = append(s.pending, text...), nil
			}
			if ended {
				text = bytes.TrimSuffix(text, []byte{'\r'})
			}

			for len(text) > maxTextBytes {
				size := wholeRunes(text[:maxTextBytes])
				add(s.partial, text[:size])
				text, s.unfinished = text[size:], true
			}

			if ended {
				add(s.whole, text)
				s.unfinished = false
			} else {
				s.pending = bytes.Clone(text)
			}
		}
	})
}

// Waiting reports whether Flush has anything to write, and since when.
func (s *Stream) Waiting() (since time.Time, waiting bool) {
	return s.pendingSince, wholeRunes(s.pending) > 0
}

// Flush writes what there is of an unfinished line, such as a prompt.
func (s *Stream) Flush() {
	size := wholeRunes(s.pending)
	if size == 0 {
		return
	}
	s.log.write(func(add func(kind, []byte)) { add(s.partial, s.pending[:size]) })
	s.pending, s.unfinished = bytes.Clone(s.pending[size:]), true
}

func (s *Stream) finish() {
	if len(s.pending) > 0 || s.unfinished {
		s.Append([]byte{'\n'})
	}
}

// wholeRunes returns the length of text without a character that is cut off at its end.
func wholeRunes(text []byte) int {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				return start
			}
			break
		}
	}
	return len(text)
}
