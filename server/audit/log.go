// Package audit keeps the record of who changed or entered what. Each server appends to files of its own and
// copies those of the others, outside Raft, so recording needs no quorum and costs no commit. It knows
// nothing of HTTP, or of what an entry means.
//
// A segment is written by one process, once, from start to end. So all copies of it are prefixes of one
// text, and the longest is the best.
package audit

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// flushInterval is the most that a loss of power takes.
const flushInterval = time.Second

// bounds say when a segment is full, and how much is kept of all servers' together.
type bounds struct {
	segmentBytes, bytes int64
	segments            int
}

var usualBounds = bounds{segmentBytes: 1 << 20, bytes: 256 << 20, segments: 2000}

// Log is one server's copy of the audit log.
type Log struct {
	dir, server string
	bounds      bounds
	logger      hclog.Logger
	pending     *pending
	complaints  rate.Sometimes
	// copying is held while a segment other than the active one is written or removed.
	copying sync.Mutex

	mutex    sync.Mutex
	segments map[string]extent
	// boot and changes together name a state of segments.
	boot    string
	changes uint64
	// active is nil until the first entry, and full holds segments that have yet to be flushed and closed.
	active         *os.File
	full           []*os.File
	dirty, closed  bool
	newest         time.Time
	recorded, lost int
}

// Open reads the log in a directory, which it makes if need be. Entries will name the server.
func Open(dir, server string, logger hclog.Logger) (*Log, error) {
	l := &Log{dir: dir, server: server, bounds: usualBounds, logger: logger, boot: rand.Text()}
	l.complaints.Interval = time.Minute

	var unfinished []structs.AuditEntry
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		l.segments, err = findSegments(dir)
	}
	if err == nil {
		l.pending, unfinished, err = openPending(filepath.Join(dir, pendingFile))
	}
	if err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}

	for _, entry := range unfinished {
		entry.Outcome = structs.AuditUnknown
		entry.Detail = "the server died during this request, of " + entry.Time.Format(time.RFC3339) + ". " + entry.Detail
		l.Record(entry)
	}
	l.complain(l.pending.file.Truncate(0))
	return l, nil
}

// Begin notes a request before it takes effect. If the process dies before done is called, the next one records it.
func (l *Log) Begin(entry structs.AuditEntry) (done func()) {
	if more := len(entry.Targets) - maxTargets; more > 0 {
		entry.Targets, entry.Detail = entry.Targets[:maxTargets], fmt.Sprintf("It had %d more targets. %s", more, entry.Detail)
	}
	entry.Time = time.Now().UTC()

	slot, err := l.pending.add(encode(clean(entry)))
	l.complain(err)
	return func() { l.complain(l.pending.remove(slot)) }
}

// Record appends an entry, with the time and the server. It outlives the process once this returns.
// A failure stops no request, since a full disk is when somebody must be able to act.
func (l *Log) Record(entry structs.AuditEntry) {
	parts := slices.Collect(slices.Chunk(entry.Targets, maxTargets))
	if len(parts) == 0 {
		parts = append(parts, nil)
	}

	for _, entry.Targets = range parts {
		l.complain(l.append(clean(entry)))
		entry.Omitted = 0
	}
}

func (l *Log) append(entry structs.AuditEntry) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	// Times rise within a segment, whatever the clock does, so a time and a segment name one entry.
	if entry.Time = time.Now().UTC(); !entry.Time.After(l.newest) {
		entry.Time = l.newest.Add(time.Nanosecond)
	}
	entry.Server, l.newest = l.server, entry.Time

	err := l.write(encode(entry), entry.Time)
	if err != nil {
		l.lost++
		return err
	}
	l.recorded++
	return nil
}

func (l *Log) write(line []byte, at time.Time) error {
	if l.closed {
		return os.ErrClosed
	}
	if l.active == nil || l.segments[l.activeName()].Bytes >= l.bounds.segmentBytes {
		name := fmt.Sprintf("%s-%.8s%s", at.Format("20060102T150405Z"), strings.ToLower(rand.Text()), segmentSuffix)
		file, err := os.OpenFile(filepath.Join(l.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if l.active != nil {
			l.full = append(l.full, l.active)
		}
		l.active, l.segments[name] = file, extent{}
	}

	// What a failed write has left is written over.
	size := l.segments[l.activeName()].Bytes
	if _, err := l.active.WriteAt(line, size); err != nil {
		return err
	}
	l.segments[l.activeName()], l.dirty = extent{Bytes: size + int64(len(line)), Newest: at.UnixNano()}, true
	l.changes++
	return nil
}

func (l *Log) activeName() string {
	if l.active == nil {
		return ""
	}
	return filepath.Base(l.active.Name())
}

// Run flushes the log and keeps it within its bounds, until ctx ends.
func (l *Log) Run(ctx context.Context) {
	for range pace.Every(ctx, flushInterval) {
		l.complain(errors.Join(l.flush(), l.prune()))
	}
}

// flush holds no lock while it waits for the disk, so it delays no request.
func (l *Log) flush() error {
	l.mutex.Lock()
	active, full, dirty := l.active, l.full, l.dirty
	l.full, l.dirty = nil, false
	l.mutex.Unlock()

	var failures []error
	for _, file := range full {
		failures = append(failures, file.Sync(), file.Close())
	}
	if dirty {
		failures = append(failures, active.Sync(), archive.SyncDir(l.dir))
	}
	return errors.Join(failures...)
}

// Close flushes and closes the log, once Run has returned.
func (l *Log) Close() error {
	l.mutex.Lock()
	l.closed = true
	l.mutex.Unlock()

	err := errors.Join(l.flush(), l.pending.file.Close())
	if l.active != nil {
		err = errors.Join(err, l.active.Close())
	}
	return err
}

func (l *Log) complain(err error) {
	if err != nil {
		l.complaints.Do(func() { l.logger.Error("the audit log cannot be written, and requests go on without it", "error", err) })
	}
}

func encode(entry structs.AuditEntry) []byte {
	line, _ := json.Marshal(entry) // It holds only text, numbers and the present time.
	return append(line, '\n')
}

// lastLine returns the last whole line of a text, and where it ends.
func lastLine(text []byte) (line []byte, end int) {
	end = bytes.LastIndexByte(text, '\n') + 1
	return text[bytes.LastIndexByte(text[:max(0, end-1)], '\n')+1 : end], end
}
