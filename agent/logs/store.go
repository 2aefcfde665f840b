package logs

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/twine/twine/structs"
)

// Store writes the logs under one directory. There is one for each directory.
type Store struct {
	dir string
	now func() time.Time

	mu sync.Mutex
	// open holds a task's log while any of its runs writes, since two may overlap.
	open map[structs.TaskID]*taskLog
}

// NewStore returns the store of dir, which stamps lines with now.
func NewStore(dir string, now func() time.Time) *Store {
	return &Store{dir: dir, now: now, open: map[structs.TaskID]*taskLog{}}
}

// RunLog takes the output of one run. Writing never fails: lines that the disk
// refuses are dropped, and counted in a note once it takes writes again.
type RunLog struct {
	Stdout, Stderr *Stream

	store *Store
	task  structs.TaskID
	run   structs.RunID
	log   *taskLog
	// dropped is guarded by log.mu.
	dropped int
}

// Begin opens the log of a new run. From now on maxSize caps all its task's logs together.
func (s *Store) Begin(task structs.TaskID, run structs.RunID, maxSize structs.Bytes) *RunLog {
	log := s.Resume(task, run, maxSize)
	log.write(func(add func(kind, []byte)) { add(kindBegin, nil) })
	return log
}

// Resume opens the log of a run that an earlier Store began.
func (s *Store) Resume(task structs.TaskID, run structs.RunID, maxSize structs.Bytes) *RunLog {
	s.mu.Lock()
	log := s.open[task]
	if log == nil {
		log = &taskLog{dir: filepath.Join(s.dir, FileName(task))}
		s.open[task] = log
	}
	log.users++
	s.mu.Unlock()

	log.mu.Lock()
	log.maxBytes = int64(max(maxSize, structs.MinLogSize))
	log.mu.Unlock()

	opened := &RunLog{store: s, task: task, run: run, log: log}
	opened.Stdout = &Stream{log: opened, whole: kindStdout, partial: kindStdoutPartial}
	opened.Stderr = &Stream{log: opened, whole: kindStderr, partial: kindStderrPartial}
	return opened
}

// Close ends any unfinished lines. Nothing may be written during or after it.
func (l *RunLog) Close() {
	l.Stdout.finish()
	l.Stderr.finish()
	l.write(func(func(kind, []byte)) {})

	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if l.log.users--; l.log.users == 0 {
		delete(l.store.open, l.task)
		l.log.close(l.store.now())
	}
}
