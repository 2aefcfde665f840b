// Package membership keeps a server in its cluster: it finds the other servers by id,
// keeps root's record of this one true, brings each group's members in line with root,
// and notices when this server has been removed or belongs elsewhere. It knows nothing
// of machines or jobs.
package membership

import (
	"context"
	"sync/atomic"

	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/fsm/root"
)

// Directory says where each server is. Gossip comes before root's record, because
// servers that have all moved must meet before they can change the record.
type Directory struct {
	root    *root.Store
	members atomic.Pointer[map[string]gossip.Member]
}

// NewDirectory returns a Directory that knows only what root says.
func NewDirectory(store *root.Store) *Directory {
	d := &Directory{root: store}
	d.members.Store(&map[string]gossip.Member{})
	return d
}

// Follow keeps up with the servers' gossip pool until ctx ends.
func (d *Directory) Follow(ctx context.Context, pool *gossip.Pool) {
	for {
		members := map[string]gossip.Member{}
		for _, member := range pool.Members() {
			members[member.ID] = member
		}
		d.members.Store(&members)

		select {
		case <-ctx.Done():
			return
		case <-pool.Changed():
		}
	}
}

// Resolve returns the host of the server with the id.
func (d *Directory) Resolve(id string) (host string, ok bool) {
	member, gossiped := (*d.members.Load())[id]
	if server := d.root.State().Server(id); server != nil && !member.Alive {
		return server.Address, true
	}
	return member.Address.String(), gossiped
}

// Alive reports whether gossip takes the server to be running.
func (d *Directory) Alive(id string) bool { return (*d.members.Load())[id].Alive }
