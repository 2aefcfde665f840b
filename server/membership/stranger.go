package membership

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// strangerLasts is how long a dial from another cluster is remembered. A leader dials
// a missing peer much more often.
const strangerLasts = 30 * time.Second

// Strangers notices a founder whose disk was wiped: started with its usual flags it
// founds a new cluster, at an address that its old one still dials.
type Strangers struct {
	Replicas *replica.Set
	Logger   hclog.Logger

	mutex          sync.Mutex
	last           peer.Stranger
	dialed, warned time.Time
}

// Note records a dial from another cluster's member.
func (s *Strangers) Note(stranger peer.Stranger) {
	if stranger.Protocol != peer.ProtocolRaft && stranger.Protocol != peer.ProtocolRPC {
		return // An agent says for itself that it has found another cluster.
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()

	s.last, s.dialed = stranger, time.Now()
	if time.Since(s.warned) > 2*strangerLasts {
		s.warned = time.Now()
		s.Logger.Warn(advice(stranger).Message)
	}
}

// CheckWrite refuses writes while this server is alone, has no jobs, and is being
// dialled by another cluster: the user surely means that one. Anyone can claim to be
// of another cluster, so one that has jobs or peers never refuses.
func (s *Strangers) CheckWrite() error {
	s.mutex.Lock()
	stranger, recent := s.last, time.Since(s.dialed) < strangerLasts
	s.mutex.Unlock()

	if state := s.Replicas.Root.Store.State(); !recent || len(state.Servers()) > 1 || state.FleetJobs {
		return nil
	}
	for _, held := range s.Replicas.Shards() {
		for entitlement := range held.Store.State().Entitlements() {
			if entitlement.JobCount() > 0 {
				return nil
			}
		}
	}
	return advice(stranger)
}

func advice(stranger peer.Stranger) *structs.Error {
	return structs.Errorf(structs.CodeConflict,
		"the server at %s expects this address to be in its cluster, %s: if this server lost its data dir, "+
			"stop it, empty the dir, and start it with -join %[1]s -token-file and that cluster's server.token",
		stranger.Address, stranger.Cluster)
}
