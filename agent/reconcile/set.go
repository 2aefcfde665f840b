package reconcile

import "github.com/twine/twine/api/peer"

// set is one of a machine's two desired sets: its owner's, or that of the fleet jobs.
// They come from different logs, so neither says anything about the other's runs.
type set struct {
	// desired is nil until a set is stored or received. Until then none of its runs is known to be unwanted.
	desired *peer.Desired
	// bootID is the boot in which the servers last confirmed the set.
	bootID string
	// confirmed says that a stream has brought this process a set that it accepted.
	confirmed bool
	// heard says that a set has told this process which sequences the servers have.
	heard bool
}

// Grant names one assignment of the machine to an owner.
type Grant struct {
	Generation uint64 `json:"generation"`
	Epoch      uint64 `json:"epoch"`
}

func (s *set) grant() Grant {
	return Grant{Generation: s.desired.Stamp.Generation, Epoch: s.desired.Stamp.GrantEpoch}
}

func (r *Reconciler) set(fleet bool) *set {
	if fleet {
		return &r.fleet
	}
	return &r.owned
}
