package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// repeatInterval is how often one of Raft's lines may appear.
	repeatInterval = 30 * time.Second
	// maxRememberedLines is well above the number of messages in Raft's source.
	maxRememberedLines = 512
)

// raftLogger turns Raft's lines into debug lines, and its repeats into trace
// lines. Raft calls routine events errors, several times a second while a server
// is away; what an operator needs to know, this package says in its own words.
type raftLogger struct {
	hclog.Logger

	mu   sync.Mutex
	seen map[string]time.Time
}

func newRaftLogger(logger hclog.Logger) hclog.Logger {
	return &raftLogger{Logger: logger.Named("raft"), seen: map[string]time.Time{}}
}

func (l *raftLogger) Debug(message string, args ...any) { l.Trace(message, args...) }
func (l *raftLogger) Info(message string, args ...any)  { l.demote(message, args) }
func (l *raftLogger) Warn(message string, args ...any)  { l.demote(message, args) }
func (l *raftLogger) Error(message string, args ...any) { l.demote(message, args) }

func (l *raftLogger) With(args ...any) hclog.Logger {
	return &raftLogger{Logger: l.Logger.With(args...), seen: map[string]time.Time{}}
}

func (l *raftLogger) demote(message string, args []any) {
	if l.IsDebug() && l.isNews(message, time.Now()) {
		l.Logger.Debug(message, args...)
	} else {
		l.Trace(message, args...)
	}
}

func (l *raftLogger) isNews(message string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	if now.Sub(l.seen[message]) < repeatInterval {
		return false
	}

	if len(l.seen) >= maxRememberedLines {
		clear(l.seen)
	}
	l.seen[message] = now
	return true
}
