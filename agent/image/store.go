// Package image keeps a machine's downloads: the layers of images, and artifacts. It fetches, verifies and
// unpacks each once, and deletes what is unused when the disk runs short. It knows nothing of tasks or processes.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

// The defaults of the Options.
const (
	DefaultMaxSize  = 64 * structs.GiB
	DefaultMaxFiles = 2_000_000
	DefaultMinFree  = 15
)

// maxDownloads bounds the layers and artifacts that are fetched at once.
const maxDownloads = 4

// The directories of a store. Each tree is complete and verified, since it is made in tempDir.
const (
	recordsDir = "records"
	treesDir   = "trees"
	tempDir    = "temp"
)

// Options are an operator's settings.
type Options struct {
	// CAFile holds authorities to trust besides the machine's.
	CAFile string
	// PlainHTTP has the registries beyond loopback that may be reached without TLS, as HOST or HOST:PORT.
	PlainHTTP []string
	// Mirrors has, for a registry, the ones to try before it, each as HOST[:PORT][/PATH].
	Mirrors map[string][]string
	// MaxSize and MaxFiles bound what one image or artifact unpacks to.
	MaxSize  structs.Bytes
	MaxFiles int64
	// MinFree is the percentage of the disk below which unused downloads are deleted.
	MinFree int
}

// Store is the downloads of one agent. It is safe for concurrent use.
type Store struct {
	dir       string
	options   Options
	inUse     func() (digests []string, known bool)
	logger    hclog.Logger
	transport *http.Transport
	slots     chan struct{}

	// mutex guards busy, and is held while entries are chosen for deletion or found to be there.
	mutex sync.Mutex
	busy  map[string]*claim
}

// claim keeps a tree from being deleted, and lets one of its claimants at a time make it.
type claim struct {
	count int
	turn  chan struct{}
}

// Open prepares the store in dir. InUse returns the digests of the images and artifacts that must be kept.
func Open(dir string, options Options, inUse func() ([]string, bool), logger hclog.Logger) (*Store, error) {
	options.MaxSize, options.MaxFiles = cmp.Or(options.MaxSize, DefaultMaxSize), cmp.Or(options.MaxFiles, DefaultMaxFiles)
	options.MinFree = cmp.Or(options.MinFree, DefaultMinFree)
	transport, err := newTransport(options.CAFile)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}

	if err := cmp.Or(checkRecords(dir), findHome()); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(filepath.Join(dir, tempDir)); err != nil {
		logger.Warn("cannot delete unfinished downloads", "error", err)
	}
	return &Store{
		dir: dir, options: options, inUse: inUse, logger: logger, transport: transport,
		slots: make(chan struct{}, maxDownloads), busy: map[string]*claim{},
	}, nil
}

func hexOf(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

func (s *Store) treePath(name string) string { return filepath.Join(s.dir, treesDir, name) }

// hold keeps the trees until release is called, whether or not they exist yet.
func (s *Store) hold(names ...string) (release func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	for _, name := range names {
		if s.busy[name] == nil {
			s.busy[name] = &claim{turn: make(chan struct{}, 1)}
		}
		s.busy[name].count++
	}
	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		for _, name := range names {
			if s.busy[name].count--; s.busy[name].count == 0 {
				delete(s.busy, name)
			}
		}
	}
}

// ensure makes a tree that the caller holds, unless it exists. Fill is given an empty directory.
func (s *Store) ensure(ctx context.Context, name string, fill func(dir string) error) error {
	s.mutex.Lock()
	turn := s.busy[name].turn
	s.mutex.Unlock()

	for _, gate := range []chan struct{}{turn, s.slots} {
		if _, err := os.Stat(s.treePath(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	dir, err := s.makeTemp()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	if err := fill(dir); err != nil {
		return err
	}
	// A tree that lost files to a power cut would pass for a whole one.
	if err := errors.Join(os.Chmod(dir, 0o755), syncFileSystem(dir)); err != nil {
		return err
	}
	return os.Rename(dir, s.treePath(name))
}

func (s *Store) makeTemp() (string, error) {
	// Layers hold programs that are setuid root, so no other user may pass.
	for _, name := range []string{recordsDir, treesDir, tempDir} {
		if err := os.MkdirAll(filepath.Join(s.dir, name), 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(filepath.Join(s.dir, tempDir), "")
}

// withRoom fetches something, and does so again if the disk was full and there was something to delete.
func (s *Store) withRoom(fetch func() error) error {
	full := func(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

	s.Collect(time.Now())
	err := fetch()
	if full(err) && s.collect(time.Now(), func() bool { return true }) > 0 {
		err = fetch()
	}
	if full(err) {
		return fmt.Errorf("the disk of %s is full", s.dir)
	}
	return err
}
