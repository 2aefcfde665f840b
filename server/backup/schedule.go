package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"filippo.io/age"
	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/server/pace"
)

const (
	// A file is named CLUSTER_SERVER_TIME.snap. The times sort as text.
	nameSeparator = "_"
	timeLayout    = "20060102T150405.000Z"
	suffix        = ".snap"
	// failurePause is the longest wait after a snapshot that failed.
	failurePause = time.Minute
)

// Schedule says when a server takes snapshots by itself. With no Interval it takes none.
type Schedule struct {
	Interval time.Duration
	// Keep is how many of this server's own stay in Dir.
	Keep int
	Dir  string
	// Recipients are those who can decrypt them. With none they are not encrypted.
	Recipients []age.Recipient
}

// Keeper takes one server's scheduled snapshots.
type Keeper struct {
	Schedule
	// prefix begins the names of its files. It leaves all others alone.
	prefix string
	take   func(context.Context) (*Snapshot, error)
	logger hclog.Logger

	// last is when the newest snapshot was taken, in Unix seconds, or 0.
	last     atomic.Int64
	failures prometheus.Counter
}

// NewKeeper returns the Keeper of a schedule that has an interval.
func NewKeeper(schedule Schedule, cluster string, source Source, registerer prometheus.Registerer, logger hclog.Logger) *Keeper {
	k := &Keeper{
		Schedule: schedule, prefix: cluster + nameSeparator + source.Self.Name + nameSeparator, take: source.Take, logger: logger,
		failures: promauto.With(registerer).NewCounter(prometheus.CounterOpts{
			Name: "twine_backup_failures_total",
			Help: "Scheduled snapshots that this server failed to take, save or prune.",
		}),
	}
	promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "twine_backup_last_success_timestamp_seconds",
		Help: "When this server last saved a scheduled snapshot, or 0 if it has none.",
	}, func() float64 { return float64(k.last.Load()) })

	if newest := k.newest(); !newest.IsZero() {
		k.last.Store(newest.Unix())
	}
	return k
}

// Last returns when the newest snapshot was taken, or the zero time. It does not touch the directory, which may hang.
func (k *Keeper) Last() time.Time {
	if seconds := k.last.Load(); seconds != 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// Run takes snapshots until ctx ends. The first is due an interval after the newest that is in the directory.
func (k *Keeper) Run(ctx context.Context) {
	wait := min(k.Interval, time.Until(k.newest().Add(k.Interval)))
	for pace.Sleep(ctx, wait) {
		wait = k.Interval
		if err := k.save(ctx); err != nil && ctx.Err() == nil {
			wait = min(wait, failurePause)
			k.failures.Inc()
			k.logger.Error("a scheduled snapshot has failed", "dir", k.Dir, "error", err)
		}
	}
}

func (k *Keeper) save(ctx context.Context) error {
	snapshot, err := k.take(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(k.Dir, 0o700); err != nil {
		return err
	}

	name := k.prefix + snapshot.TakenAt.Format(timeLayout) + suffix
	if err := archive.Save(filepath.Join(k.Dir, name), k.Recipients, snapshot.Write); err != nil {
		return err
	}
	k.last.Store(snapshot.TakenAt.Unix())
	k.logger.Debug("saved a snapshot", "dir", k.Dir, "file", name)
	return k.prune(name)
}

// prune spares the file just saved, which is not the newest by its name if the clock has been set back.
func (k *Keeper) prune(saved string) (err error) {
	files, unfinished := k.list()
	kept := 1
	for i := len(files) - 1; i >= 0; i-- {
		if files[i] == saved {
			continue
		}
		if kept++; kept > k.Keep {
			unfinished = append(unfinished, files[i])
		}
	}

	for _, name := range unfinished {
		err = errors.Join(err, os.Remove(filepath.Join(k.Dir, name)))
	}
	return err
}

// list returns the names of this server's snapshots, oldest first, and of those that a crash has cut short.
func (k *Keeper) list() (files, unfinished []string) {
	entries, _ := os.ReadDir(k.Dir) // Saving tells what is wrong with it.
	for _, entry := range entries {
		switch base, rest, _ := strings.Cut(strings.TrimPrefix(entry.Name(), k.prefix), suffix); {
		case !strings.HasPrefix(entry.Name(), k.prefix+base+suffix) || timeOf(base).IsZero():
		case rest == "":
			files = append(files, entry.Name())
		case strings.HasSuffix(rest, archive.UnfinishedSuffix):
			unfinished = append(unfinished, entry.Name())
		}
	}
	return files, unfinished
}

func (k *Keeper) newest() time.Time {
	files, _ := k.list()
	if len(files) == 0 {
		return time.Time{}
	}
	return timeOf(strings.TrimSuffix(strings.TrimPrefix(files[len(files)-1], k.prefix), suffix))
}

// timeOf returns the zero time for any other text.
func timeOf(text string) time.Time {
	at, _ := time.Parse(timeLayout, text)
	return at
}
