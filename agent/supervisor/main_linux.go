package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"
)

// timings are the supervisor's waits, which tests shorten.
type timings struct {
	// idle is how long it stays with no agent and nothing running.
	idle time.Duration
	// unkillable is how long a process may outlive SIGKILL before that is reported.
	unkillable time.Duration
	tick       time.Duration
}

var defaultTimings = timings{idle: 10 * time.Second, unkillable: 10 * time.Second, tick: time.Second}

// Main is the supervisor of dir. It takes over the process, which must exit when
// it returns. It returns nil at once if dir has a supervisor already. On SIGTERM
// it returns and leaves the runs to the next one.
func Main(dir string) error { return mainWith(dir, defaultTimings) }

func mainWith(dir string, timings timings) error {
	// A fork holds on to its processor until the child has executed, so one is too
	// few. Many would only cost memory.
	runtime.GOMAXPROCS(4)
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()

	// Paths are relative from here on. They stay short enough for the socket, and
	// never reach into another directory that has taken this one's name.
	if err := os.Chdir(dir); err != nil {
		return fmt.Errorf("enter the supervisor's directory: %w", err)
	}
	if locked, err := lockDirectory(); !locked {
		return err
	}

	logger := hclog.New(&hclog.LoggerOptions{Name: "supervisor", Output: cappedOutput{os.Stderr}})
	server, err := newServer(logger, timings)
	if err != nil {
		return err
	}
	defer server.release()

	if err := server.recoverRuns(); err != nil {
		return err
	}
	listener, err := listen()
	if err != nil {
		return fmt.Errorf("open the supervisor's socket in %s: %w", dir, err)
	}
	defer func() { _ = listener.Close() }()

	logger.Info("started", "pid", os.Getpid(), "cgroups", server.info.Cgroups)
	go server.accept(listener)
	server.keepHouse(ctx)
	return nil
}

// lockDirectory holds the lock until the process exits. A child shares it until it
// has executed, so the next supervisor never meets a process that is half started.
func lockDirectory() (locked bool, err error) {
	fd, err := unix.Open(".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	}
	if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
		return false, fmt.Errorf("lock the supervisor's directory: %w", err)
	}
	return err == nil, nil
}

func listen() (net.Listener, error) {
	if err := os.Remove(socketFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	// No run starts before the socket is open, so none inherits this mask.
	defer unix.Umask(unix.Umask(0o177))
	return net.Listen("unix", socketFile)
}

// shortHash returns a name for the parts that is safe in paths.
func shortHash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return hex.EncodeToString(sum[:6])
}

const maxOutputBytes = 1 << 20

// cappedOutput starts the supervisor's own log afresh when it has grown too long.
type cappedOutput struct{ file *os.File }

func (o cappedOutput) Write(line []byte) (int, error) {
	if info, err := o.file.Stat(); err == nil && info.Size() > maxOutputBytes {
		_ = o.file.Truncate(0)
	}
	return o.file.Write(line)
}
