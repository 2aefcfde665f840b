package stream

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/moby/sys/atomicwriter"
)

const (
	poolFileName    = "pool.json"
	poolFileVersion = 1
)

// poolFile lets a machine find its pool after a restart with no server.
type poolFile struct {
	Version int      `json:"version"`
	Pool    string   `json:"pool"`
	Seeds   []string `json:"seeds,omitempty"`
	// ServersRevision is that of the servers in the credentials.
	ServersRevision uint64 `json:"servers_revision"`
}

func loadPoolFile(dir string, logger hclog.Logger) (poolFile, error) {
	path := filepath.Join(dir, poolFileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return poolFile{}, nil
	}

	var file poolFile
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if file.Version > poolFileVersion {
		return poolFile{}, fmt.Errorf("%s has format %d and this release reads only up to %d: run a newer release of Twine",
			path, file.Version, poolFileVersion)
	}
	if err != nil {
		logger.Warn("a damaged file is ignored, and the servers will replace it", "path", path, "error", err)
		return poolFile{}, nil
	}
	return file, nil
}

func (f poolFile) equal(other poolFile) bool {
	return f.Pool == other.Pool && f.ServersRevision == other.ServersRevision && slices.Equal(f.Seeds, other.Seeds)
}

func (f poolFile) save(dir string) error {
	f.Version = poolFileVersion
	data, err := json.Marshal(f)
	if err != nil {
		return fmt.Errorf("encode the pool: %w", err)
	}
	return atomicwriter.WriteFile(filepath.Join(dir, poolFileName), data, 0o600)
}
