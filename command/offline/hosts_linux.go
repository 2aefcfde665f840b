package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/command/datadir"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// hostsFile, in a data dir, has hosts that count as given with -join.
const hostsFile = "join"

// Hosts returns those that Relocate or Rejoin has left in a data dir, and the file in which Rejoin leaves its token.
func Hosts(dir *datadir.Dir) (hosts []string, tokenFile string, err error) {
	path := filepath.Join(dir.Path, hostsFile)
	if !exists(path) {
		return nil, "", nil
	}
	text, err := jobspec.ReadText(path, 64*structs.KiB)
	return strings.Fields(text), filepath.Join(dir.Path, founding.ServerTokenFile), err
}

func writeHosts(dir *datadir.Dir, hosts []string) error {
	if err := durable.WriteFile(filepath.Join(dir.Path, hostsFile), []byte(strings.Join(hosts, "\n")+"\n"), 0o600); err != nil {
		return dir.Explain(err)
	}
	return archive.SyncDir(dir.Path)
}

// Relocate has a server or an agent look for the servers at the hosts, from its next start.
func Relocate(path string, hosts []string) error {
	dir := &datadir.Dir{Path: path}
	if dir.IsNew() {
		return fmt.Errorf("%s is not the data dir of a server or an agent that has joined: name that with -data-dir", path)
	}
	return writeHosts(dir, hosts)
}

// Rejoin sets a server's state aside, and has it join the hosts at its next start. It returns where the state is now.
func Rejoin(path string, hosts []string, token string) (aside string, err error) {
	if parsed, err := peer.ParseJoinToken(token); err != nil || parsed.Role != peer.RoleServer {
		return "", errors.New("-token-file: it does not hold a server's join token, as server.token does")
	}
	dir, err := openServer(path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()

	// The hosts come first. Without them, a founder that has no state would found a new cluster.
	if err := writeHosts(dir, hosts); err != nil {
		return "", err
	}
	if err := durable.WriteFile(filepath.Join(dir.Path, founding.ServerTokenFile), []byte(token+"\n"), 0o600); err != nil {
		return "", dir.Explain(err)
	}

	aside = asidePath(dir)
	if err := os.Rename(dir.ServerPath(), aside); err != nil {
		return "", err
	}
	return aside, archive.SyncDir(dir.Path)
}
