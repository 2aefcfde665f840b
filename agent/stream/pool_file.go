package stream

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/durable"
)

const (
	poolFileName   = "pool.json"
	poolFileFormat = 1
)

// poolFile lets a machine find its pool after a restart with no server.
type poolFile struct {
	Format int      `json:"format"`
	Pool   string   `json:"pool"`
	Seeds  []string `json:"seeds,omitempty"`
	// ServersRevision is that of the servers in the credentials.
	ServersRevision uint64 `json:"servers_revision"`
}

func loadPoolFile(dir string, logger hclog.Logger) (poolFile, error) {
	file, err := durable.ReadJSON[poolFile](filepath.Join(dir, poolFileName), poolFileFormat)
	if errors.Is(err, durable.ErrNewer) {
		return file, err
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		logger.Warn("the machine's gossip pool is forgotten until a server answers", "error", err)
	}
	return file, nil
}

func (f poolFile) equal(other poolFile) bool {
	return f.Pool == other.Pool && f.ServersRevision == other.ServersRevision && slices.Equal(f.Seeds, other.Seeds)
}

func (f poolFile) save(dir string) error {
	f.Format = poolFileFormat
	return durable.WriteJSON(filepath.Join(dir, poolFileName), f)
}
