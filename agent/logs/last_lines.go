package logs

import (
	"strings"

	"github.com/twine/twine/structs"
)

// LastLines returns the end of a run's log for structs.Exit, within its bounds.
// It returns what it can of a log that is hard to read.
func (s *Store) LastLines(task structs.TaskID, run structs.RunID) []string {
	cursor := newCursor(s.dir, task, run, maxChunkBytes)
	if cursor.look() != nil || cursor.seekTail(structs.MaxExitLines) != nil {
		return nil
	}

	var lines []string
	unfinished := map[string]string{}
	for {
		line, err := cursor.next()
		if err != nil {
			break
		}

		text := clip(unfinished[line.Stream] + line.Text)
		if line.Partial {
			unfinished[line.Stream] = text
		} else if line.Problem == "" {
			delete(unfinished, line.Stream)
			lines = append(lines, text)
		}
	}
	return lines[max(len(lines)-structs.MaxExitLines, 0):]
}

// clip makes text valid first, so that no later encoding can grow it past the bound.
func clip(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= structs.MaxExitLineBytes {
		return text
	}
	return strings.Clone(text[:wholeRunes([]byte(text[:structs.MaxExitLineBytes]))])
}
