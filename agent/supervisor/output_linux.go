package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/agent/vault"
)

const (
	// A pipe holds this much while no supervisor reads it; then the task's writes
	// wait. Without root, pipes count against an allowance that the user's other programs need.
	rootPipeBytes = 1 << 20
	userPipeBytes = 128 << 10

	// partialLineWait is how long output with no newline is held back.
	partialLineWait = 250 * time.Millisecond
)

// readBuffers are borrowed only for the moment of a read.
var readBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// output carries a run's stdout and stderr to its log. They are FIFOs, which the
// task holds open for reading too. So while no supervisor is there, it gets no
// SIGPIPE and what it wrote stays put.
type output struct {
	log   *logs.RunLog
	mask  *vault.Mask
	pumps []*pump
}

func pipePaths(name string) (stdout, stderr string) {
	return filepath.Join(pipesDir, name+".stdout"), filepath.Join(pipesDir, name+".stderr")
}

// createPipes returns the task's ends.
func (o *output) createPipes(name string, user *driver.User) (stdout, stderr *os.File, err error) {
	stdoutPath, stderrPath := pipePaths(name)
	if stdout, err = o.createPipe(stdoutPath, o.log.Stdout, user); err != nil {
		return nil, nil, err
	}
	if stderr, err = o.createPipe(stderrPath, o.log.Stderr, user); err != nil {
		_ = stdout.Close()
		return nil, nil, err
	}
	return stdout, stderr, nil
}

func (o *output) createPipe(path string, stream *logs.Stream, user *driver.User) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	if err := o.attach(path, stream); err != nil {
		_ = os.Remove(path)
		return nil, err
	}

	size := userPipeBytes
	if os.Geteuid() == 0 {
		size = rootPipeBytes
	}
	// Opening /dev/stdout checks the FIFO's owner, though not the directories above it.
	if user != nil {
		if err := os.Lchown(path, int(user.UID), int(user.GID)); err != nil {
			return nil, err
		}
	}

	file, err := openPipe(path)
	if err == nil {
		// The usual size will do where the machine allows no more.
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, size)
	}
	return file, err
}

// openPipe returns the task's end. It avoids os.OpenFile, which would make the task's writes non-blocking.
func openPipe(path string) (*os.File, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// resumeOutput takes up the pipes that an earlier supervisor got as far as making.
func resumeOutput(log *logs.RunLog, mask *vault.Mask, name string) (*output, error) {
	o := &output{log: log, mask: mask}
	stdout, stderr := pipePaths(name)

	for path, stream := range map[string]*logs.Stream{stdout: log.Stdout, stderr: log.Stderr} {
		if err := o.attach(path, stream); err != nil && !errors.Is(err, os.ErrNotExist) {
			return o, err
		}
	}
	return o, nil
}

func (o *output) attach(path string, stream *logs.Stream) error {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	raw, err := file.SyscallConn()
	// Only a file that the poller has taken accepts a deadline.
	if err = errors.Join(err, file.SetReadDeadline(time.Time{})); err != nil {
		_ = file.Close()
		return err
	}

	p := &pump{file: file, raw: raw, stream: masked(stream, o.mask), done: make(chan struct{})}
	o.pumps = append(o.pumps, p)
	go p.run()
	return nil
}

// close logs what the pipes still hold, and removes them.
func (o *output) close() {
	for _, p := range o.pumps {
		p.closing.Store(true)
		_ = p.file.SetReadDeadline(time.Now())
		<-p.done
		_, _ = p.file.Close(), os.Remove(p.file.Name())
	}
	o.log.Close()
}

func removePipesExcept(live map[string]bool) {
	entries, _ := os.ReadDir(pipesDir)
	for _, entry := range entries {
		if !live[strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))] {
			_ = os.Remove(filepath.Join(pipesDir, entry.Name()))
		}
	}
}

// pump moves one pipe's content to its stream.
type pump struct {
	file    *os.File
	raw     syscall.RawConn
	stream  sink
	closing atomic.Bool
	done    chan struct{}
}

func (p *pump) run() {
	defer close(p.done)
	if held, masks := p.stream.(*maskedSink); masks {
		defer held.release()
	}

	// close sets its flag and then a deadline; this loop does the reverse, so it cannot miss both.
	for !p.closing.Load() {
		if err := p.raw.Read(func(fd uintptr) bool { return p.transfer(fd) > 0 }); err != nil {
			p.stream.Flush()
		}

		var deadline time.Time
		if since, waiting := p.stream.Waiting(); waiting {
			deadline = since.Add(partialLineWait)
		}
		_ = p.file.SetReadDeadline(deadline)
	}

	// Bounded, since a process that got away may go on writing.
	_ = p.raw.Control(func(fd uintptr) {
		for left := rootPipeBytes; left > 0; {
			count := p.transfer(fd)
			if count == 0 {
				return
			}
			left -= count
		}
	})
}

// transfer returns 0 when the pipe is empty.
func (p *pump) transfer(fd uintptr) int {
	buffer := readBuffers.Get().(*[32 << 10]byte)
	defer readBuffers.Put(buffer)

	count, _ := unix.Read(int(fd), buffer[:])
	if count <= 0 {
		return 0
	}
	p.stream.Append(buffer[:count])
	return count
}
