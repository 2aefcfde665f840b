package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	// Rotation deletes a segment at a time, so most of the cap stays in use.
	segmentsPerLog = 8
	// maxSegmentBytes bounds what a reader must scan to find a log's last lines.
	maxSegmentBytes = 8 << 20
	maxWriteBytes   = 64 << 10
)

// batches are shared, so that an idle task holds no buffer.
var batches = sync.Pool{New: func() any { return new([]byte) }}

// write stamps and stores the records that produce adds. The stamp is taken under
// the log's lock, so a log is in order of time unless the clock steps back.
func (l *RunLog) write(produce func(add func(kind, []byte))) {
	l.log.mu.Lock()
	defer l.log.mu.Unlock()

	pooled := batches.Get().(*[]byte)
	batch := (*pooled)[:0]
	nanos := l.store.now().UnixNano()

	if l.dropped > 0 {
		text := fmt.Appendf(nil, "%d lines were dropped: %v", l.dropped, l.log.failure)
		if l.log.append(record{nanos, l.run, kindProblem, text}.appendTo(nil)) == 0 {
			l.dropped = 0
		}
	}

	produce(func(kind kind, text []byte) {
		if batch = (record{nanos, l.run, kind, text}).appendTo(batch); len(batch) >= maxWriteBytes {
			l.dropped += l.log.append(batch)
			batch = batch[:0]
		}
	})
	l.dropped += l.log.append(batch)

	*pooled = batch
	batches.Put(pooled)
}

// taskLog is the writing end of one task's log.
type taskLog struct {
	dir string
	// users is guarded by the Store's lock.
	users int

	mu       sync.Mutex
	maxBytes int64
	// file is the last of segments. It is nil until it is needed, and after a failure.
	file     *os.File
	segments []segment
	failure  error
}

// append writes whole records, and returns how many of them it had to drop.
func (t *taskLog) append(records []byte) (dropped int) {
	for len(records) > 0 {
		written, err := t.appendSome(records)
		records = records[written:]
		if err != nil {
			t.failure = err
			t.closeFile()
			break
		}
	}
	return bytes.Count(records, []byte{'\n'})
}

// appendSome writes the records that fit in the newest segment, or else starts another.
func (t *taskLog) appendSome(records []byte) (int, error) {
	if t.file == nil {
		if err := t.open(); err != nil {
			return 0, err
		}
	}

	newest := t.segments[len(t.segments)-1]
	room := min(t.maxBytes/segmentsPerLog, maxSegmentBytes) - newest.size
	size := wholeRecords(records[:min(int64(len(records)), max(room, 0))])
	if size == 0 {
		if newest.size > 0 {
			return 0, t.startSegment(newest.number + 1)
		}
		size = bytes.IndexByte(records, '\n') + 1
	}

	if err := t.makeRoom(int64(size)); err != nil {
		return 0, err
	}
	written, err := t.file.Write(records[:size])
	t.segments[len(t.segments)-1].size += int64(written)
	return wholeRecords(records[:written]), err
}

func wholeRecords(records []byte) int { return bytes.LastIndexByte(records, '\n') + 1 }

// makeRoom deletes before anything is written, so the cap is never passed.
func (t *taskLog) makeRoom(size int64) error {
	for len(t.segments) > 1 && totalSize(t.segments)+size > t.maxBytes {
		if err := os.Remove(segmentPath(t.dir, t.segments[0].number)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		t.segments = t.segments[1:]
	}
	return nil
}

// open takes up the log as it is on disk.
func (t *taskLog) open() (err error) {
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	if t.segments, err = listSegments(t.dir); err != nil {
		return err
	}
	if len(t.segments) == 0 {
		return t.startSegment(1)
	}

	newest := &t.segments[len(t.segments)-1]
	if t.file, err = os.OpenFile(segmentPath(t.dir, newest.number), os.O_RDWR|os.O_APPEND, 0); err != nil {
		return err
	}
	return t.cutTornRecord(newest)
}

// cutTornRecord removes what a crash or a full disk left of a last record, which
// would otherwise swallow the next one.
func (t *taskLog) cutTornRecord(newest *segment) error {
	end := make([]byte, min(newest.size, maxRecordBytes))
	if _, err := t.file.ReadAt(end, newest.size-int64(len(end))); err != nil {
		return err
	}

	torn := len(end) - wholeRecords(end)
	if torn == 0 {
		return nil
	}
	newest.size -= int64(torn)
	if err := t.file.Truncate(newest.size); err != nil {
		return err
	}
	if torn == maxRecordBytes {
		return t.cutTornRecord(newest)
	}
	return nil
}

func (t *taskLog) startSegment(number uint64) error {
	file, err := os.OpenFile(segmentPath(t.dir, number), os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}

	t.closeFile()
	t.file, t.segments = file, append(t.segments, segment{number: number})
	return nil
}

func (t *taskLog) closeFile() {
	if t.file != nil {
		_ = t.file.Close()
		t.file = nil
	}
}

// close dates the directory, which is what Prune goes by.
func (t *taskLog) close(now time.Time) {
	t.closeFile()
	_ = os.Chtimes(t.dir, now, now)
}
