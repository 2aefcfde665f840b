package consensus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twine/twine/api/durable"
)

// A group's directory holds formatFile, logFile, and Raft's own snapshots directory.
const (
	formatFile = "format"
	logFile    = "raft.db"

	storageFormat = 1
)

// storageInterval is how often the applied index is saved, and a failed snapshot tried again.
const storageInterval = time.Second

// claimDirectory makes a group's directory, or checks that this release can read it.
func claimDirectory(dir string) error {
	path := filepath.Join(dir, formatFile)

	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return writeError(dir, err)
		}
		return writeError(dir, durable.WriteFile(path, fmt.Appendln(nil, storageFormat), 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot read the server's state: %w", err)
	}

	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return damaged(dir, fmt.Errorf("the file %q holds no number", formatFile))
	}
	return durable.CheckFormat(dir, format, storageFormat)
}

func writeError(dir string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk that holds %s is full: free some space, and start the server again", dir)
	}
	return fmt.Errorf("cannot write to %s (%w): mend the disk, and start the server again", dir, err)
}

func damaged(dir string, cause error) error {
	return fmt.Errorf("the state in %s is damaged (%w): if the other servers have a majority, "+
		"`twine operator rejoin` has this one join them with an empty data dir", dir, cause)
}

// keepStorage takes snapshots, and saves how far the machine has come.
func (g *Group) keepStorage() {
	ticker := time.NewTicker(storageInterval)
	defer ticker.Stop()

	saved := g.applier.machine.Applied()
	grown := g.log.grown
	for {
		select {
		case <-grown:
		case <-ticker.C:
			grown = g.log.grown

			if applied := g.applier.machine.Applied(); applied != saved {
				g.log.saveApplied(applied)
				saved = applied
			}
		case <-g.running.Done():
			return
		}

		if err := g.snapshotIfDue(); err != nil {
			g.logger.Debug("a snapshot must wait", "error", err)
			grown = nil
		}
	}
}

// snapshotIfDue waits until the log has outgrown the last snapshot too, so that
// a large state is not written out for every few changes.
func (g *Group) snapshotIfDue() error {
	weight := g.log.unsnapshotted.Load()
	if weight < max(g.node.limits.snapshotWeight, g.snapshots.newest.Load().Size) {
		return nil
	}

	g.reloading.Lock()
	config := g.raft.ReloadableConfig()
	config.TrailingLogs = g.log.tail.count()
	err := g.raft.ReloadConfig(config)
	g.reloading.Unlock()

	if err == nil {
		err = g.raft.Snapshot().Error()
	}
	if err == nil {
		g.log.unsnapshotted.Add(-weight)
	}
	return err
}
