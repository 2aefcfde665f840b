package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/twine/twine/structs"
)

// cursor yields the lines of one run from its task's log.
type cursor struct {
	task structs.TaskID
	run  structs.RunID
	// laterAttempts adds the runs that follow in the same placement.
	laterAttempts bool

	scanner scanner
	// segments is the log as of the last look. Reading ends there, so that a task
	// which writes without pause cannot hold up the others.
	segments []segment
	// seen says that the log has a record of the run, and superseded of a later one.
	seen, superseded bool
	// sent says that a line has been read, after which a jump is a gap worth telling of.
	sent, gap bool
	failed    bool
}

func newCursor(dir string, task structs.TaskID, run structs.RunID, chunkBytes int) *cursor {
	log := scanner{dir: filepath.Join(dir, FileName(task)), chunkBytes: chunkBytes}
	return &cursor{task: task, run: run, scanner: log}
}

// look extends the cursor's view to the present end of the log.
func (c *cursor) look() (err error) {
	c.segments, err = listSegments(c.scanner.dir)
	return err
}

// wants notes which runs the log has, and reports whether the record is the cursor's.
func (c *cursor) wants(r record) bool {
	order := r.run.Compare(c.run)
	c.seen = c.seen || order == 0
	c.superseded = c.superseded || order > 0
	return order == 0 || c.laterAttempts && order > 0 && r.run.Placement == c.run.Placement
}

// next returns io.EOF at the end of the view.
func (c *cursor) next() (structs.LogLine, error) {
	for len(c.segments) > 0 {
		current := c.segments[0]
		if current.number < c.scanner.at.segment {
			c.segments = c.segments[1:]
			continue
		}
		if current.number > c.scanner.at.segment {
			c.gap = c.gap || c.sent
			c.scanner.seek(position{segment: current.number})
		}

		r, err := c.scanner.next(current.size)
		switch {
		case errors.Is(err, io.EOF):
			if c.segments = c.segments[1:]; len(c.segments) > 0 {
				c.scanner.seek(position{segment: current.number + 1})
			}
		case errors.Is(err, fs.ErrNotExist):
			c.segments = c.segments[1:]
		case err != nil:
			return structs.LogLine{}, err
		case c.wants(r):
			if line, ok := c.show(r); ok {
				return line, nil
			}
		}
	}
	return structs.LogLine{}, io.EOF
}

// show returns the record's line. After a gap it tells of that instead, and steps
// back so that the record is read again.
func (c *cursor) show(r record) (structs.LogLine, bool) {
	line, ok := r.line(c.task.Index)
	if !ok {
		return line, false
	}
	c.sent = true
	if !c.gap {
		return line, true
	}

	c.gap = false
	c.scanner.unreadLast()
	notice := c.problem("some lines were rotated away before they could be read; raise logs.max_size to keep more")
	notice.Time = line.Time
	return notice, true
}

func (c *cursor) problem(format string, args ...any) structs.LogLine {
	return structs.LogLine{Index: c.task.Index, Run: c.run, Problem: fmt.Sprintf(format, args...)}
}

// seekTail moves to the start of the last count lines. The pieces of a split line
// count as one. It reads only as many segments as it needs, from the newest.
func (c *cursor) seekTail(count int) error {
	// The wanted lines start after the end of one more.
	ends, found := min(count, math.MaxInt-1)+1, false

	for _, segment := range slices.Backward(c.segments) {
		summary, err := c.summarize(segment, 0)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return err
		}

		if !found && summary.output {
			found = true
			if summary.unfinished {
				ends--
			}
		}
		if count == 0 && c.seen {
			return c.seekEnd()
		}
		if count > 0 && summary.ends >= ends {
			_, err := c.summarize(segment, summary.ends-ends+1)
			return ignoreRotation(err)
		}

		ends -= summary.ends
		c.scanner.seek(position{segment: segment.number})
		if summary.begins {
			break
		}
	}

	if count == 0 {
		return c.seekEnd()
	}
	return nil
}

func (c *cursor) seekEnd() error {
	if len(c.segments) == 0 {
		return nil
	}
	_, err := c.summarize(c.segments[len(c.segments)-1], 0)
	return ignoreRotation(err)
}

func ignoreRotation(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// summary is what one segment holds of a cursor's run.
type summary struct {
	ends int
	// unfinished says that the last of the output is a partial line.
	output, unfinished bool
	begins             bool
}

// summarize scans a segment to its end, or until it has passed stopAfter line ends if that is not 0.
func (c *cursor) summarize(segment segment, stopAfter int) (summary, error) {
	var result summary
	c.scanner.seek(position{segment: segment.number})

	for stopAfter == 0 || result.ends < stopAfter {
		r, err := c.scanner.next(segment.size)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return result, err
		}

		switch {
		case !c.wants(r):
		case r.kind == kindBegin:
			result.begins = result.begins || r.run == c.run
		case r.kind.endsLine():
			result.ends++
			result.output, result.unfinished = true, false
		case r.kind.partial():
			result.output, result.unfinished = true, true
		}
	}
	return result, nil
}
