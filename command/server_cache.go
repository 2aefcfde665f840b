package command

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/twine/twine/api"
)

const maxCachedClusters = 32

// cachedCluster is what earlier runs learned of one cluster's servers. Losing
// it costs only time, so no failure to read or write it is reported. A wrong
// address is harmless too: the token goes only to a server that the CA signed for.
type cachedCluster struct {
	// CA is a hash of the cluster's authorities.
	CA        string   `json:"ca"`
	Addresses []string `json:"addresses"`
}

func cacheKey(config api.Config) string {
	sum := sha256.Sum256([]byte(config.CA))
	return hex.EncodeToString(sum[:16])
}

// readCache returns no path if the user has no cache directory.
func readCache() (path string, clusters []cachedCluster) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", nil
	}

	path = filepath.Join(dir, "twine", "servers.json")
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &clusters) != nil {
		return path, nil
	}
	return path, clusters
}

func recallServers(config api.Config) []string {
	_, clusters := readCache()
	for _, cluster := range clusters {
		if cluster.CA == cacheKey(config) {
			return cluster.Addresses
		}
	}
	return nil
}

func rememberServers(config api.Config, addresses []string) {
	path, clusters := readCache()
	if path == "" {
		return
	}

	newest := cachedCluster{CA: cacheKey(config), Addresses: addresses}
	clusters = slices.DeleteFunc(clusters, func(cluster cachedCluster) bool { return cluster.CA == newest.CA })
	clusters = slices.Insert(clusters, 0, newest)

	text, err := json.Marshal(clusters[:min(len(clusters), maxCachedClusters)])
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = atomicwriter.WriteFile(path, text, 0o600)
	}
}
