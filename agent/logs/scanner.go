package logs

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// scanner reads the records of a log. It keeps no file open, so any number of
// readers cost no descriptors and hold no deleted segment's space.
type scanner struct {
	dir        string
	chunkBytes int
	// at is the position of unread's first byte.
	at     position
	unread []byte
	buffer []byte
	// lastOffset is where the record that next returned last begins.
	lastOffset int64
}

func (s *scanner) seek(to position) { s.at, s.unread = to, nil }

func (s *scanner) unreadLast() { s.seek(position{segment: s.at.segment, offset: s.lastOffset}) }

// next returns the present segment's next whole record that ends within limit,
// or io.EOF. Its text is valid until the following call.
func (s *scanner) next(limit int64) (record, error) {
	for {
		line, rest, whole := bytes.Cut(s.unread, []byte{'\n'})
		if !whole {
			if err := s.fill(limit); err != nil {
				return record{}, err
			}
			continue
		}

		s.lastOffset = s.at.offset
		s.at.offset += int64(len(line)) + 1
		s.unread = rest
		if parsed, ok := parseRecord(line); ok {
			return parsed, nil
		}
	}
}

// fill reads again from the start of the unfinished record, since the writer
// replaces one that is torn.
func (s *scanner) fill(limit int64) error {
	s.unread = nil
	if s.at.offset >= limit {
		return io.EOF
	}
	file, err := os.Open(segmentPath(s.dir, s.at.segment))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	for size := s.chunkBytes; ; size = max(size, maxRecordBytes) {
		want := int(min(int64(size), limit-s.at.offset))
		if len(s.buffer) < want {
			s.buffer = make([]byte, want)
		}
		count, err := file.ReadAt(s.buffer[:want], s.at.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}

		switch {
		case bytes.IndexByte(s.buffer[:count], '\n') >= 0:
			s.unread = s.buffer[:count]
			return nil
		case count < size:
			return io.EOF
		case size >= maxRecordBytes:
			// No record is this long, so this is damage.
			s.at.offset += int64(count)
		}
	}
}
