package founding

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/structs"
)

// The files that a founder writes into its data dir.
const (
	ServerTokenFile = "server.token"
	AgentTokenFile  = "agent.token"
	AdminFile       = "admin.json"
)

// Finish writes the token files into the data dir, and forgets the secrets. Scripts
// wait for these files, so the cluster must be able to serve them by now.
func (c *Charter) Finish(dataDir string, state *root.State) error {
	for name, token := range map[string]string{ServerTokenFile: c.ServerToken, AgentTokenFile: c.AgentToken} {
		if err := writeSecret(filepath.Join(dataDir, name), []byte(token)); err != nil {
			return err
		}
	}

	config := api.Config{Addresses: apiAddresses(state), CA: auth.AuthoritiesPEM(state.Cluster), Token: c.AdminToken}
	if err := writeAdmin(filepath.Join(dataDir, AdminFile), config); err != nil {
		return err
	}
	return os.Remove(c.path)
}

// refreshing orders the refreshes, which follow changes to the servers and to the keys.
var refreshing sync.Mutex

// RefreshAdmin keeps the addresses and CAs in the founder's admin.json current, so that a copy
// of it works when the founder is away. It leaves alone a file that is not this cluster's.
func RefreshAdmin(dataDir string, store *fsm.Store[root.State]) error {
	refreshing.Lock()
	defer refreshing.Unlock()

	state := store.State() // One that was read before the lock could undo a later refresh.
	path, addresses, authorities := filepath.Join(dataDir, AdminFile), apiAddresses(state), auth.AuthoritiesPEM(state.Cluster)

	config, err := api.LoadConfig(path)
	if err != nil || clusterOf(config) != state.Cluster.ID || config.CA == authorities && slices.Equal(config.Addresses, addresses) {
		return nil // Only the founder has the file, and the operator may take it away.
	}
	config.Addresses, config.CA = addresses, authorities
	return writeAdmin(path, config)
}

func clusterOf(config api.Config) string {
	if block, _ := pem.Decode([]byte(config.CA)); block != nil {
		if authority, err := x509.ParseCertificate(block.Bytes); err == nil {
			return peer.ClusterOf(authority)
		}
	}
	return ""
}

func apiAddresses(state *root.State) []string {
	var addresses []string
	for _, host := range state.ServerHosts() {
		addresses = append(addresses, "https://"+net.JoinHostPort(host, strconv.Itoa(structs.APIPort)))
	}
	return addresses
}

func writeAdmin(path string, config api.Config) error {
	data, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return err
	}
	return writeSecret(path, data)
}

func writeSecret(path string, data []byte) error {
	if err := durable.WriteFile(path, append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Announce tells the operator that a new cluster exists, and how to join it.
func (c *Charter) Announce(w io.Writer, dataDir, address string) {
	if c.Cluster.Restored != nil {
		c.announceRestored(w, dataDir, address)
		return
	}
	_, _ = fmt.Fprintf(w, `This server has founded a NEW cluster, %[1]s.
Its tokens are in %[2]s. Keep a copy: they are written only once.

  Add a server:  twine agent -server -join %[3]s -token-file %[4]s
  Add a machine: twine agent -join %[3]s -token-file %[5]s
  Use the CLI:   twine login %[6]s

`, c.Cluster.ID, dataDir, address, ServerTokenFile, AgentTokenFile, AdminFile)
}
