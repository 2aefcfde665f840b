package peer

import "github.com/twine/twine/structs"

// JoinRequest asks for an identity in the cluster. It is the only message of
// the join protocol, and is safe to repeat: the same key gets the same identity.
type JoinRequest struct {
	// Token is the text of a join token, whose role decides what the caller becomes.
	Token   string `codec:"token"`
	Role    Role   `codec:"role"`
	Name    string `codec:"name"`
	Address string `codec:"address"`
	// CSR is a certificate request in DER. Only its key is used.
	CSR []byte `codec:"csr"`

	// Facts are a machine's.
	Facts structs.Facts `codec:"facts,omitempty"`
	// SimulatedFleet asks, in the role of a machine, for an identity that speaks only for the simulated machines that it adds.
	SimulatedFleet bool `codec:"simulated_fleet,omitempty"`
	// FeatureLevel is the highest that a server supports, and Version its release.
	FeatureLevel int    `codec:"feature_level,omitempty"`
	Version      string `codec:"version,omitempty"`
}

// JoinResponse holds a member's credentials, new or renewed, or the refusal of a join.
//
// CodeUnavailable and CodeConflict may pass, so the caller tries again. Other
// refusals are final.
type JoinResponse struct {
	Error *structs.Error `codec:"error,omitempty"`

	// Certificate and Authorities are in DER. The certificate names the cluster and the member's id.
	Certificate []byte   `codec:"certificate"`
	Authorities [][]byte `codec:"authorities"`
	// GossipKeys encrypt the caller's pool. The first one is used to send.
	GossipKeys [][]byte `codec:"gossip_keys"`
	// Servers are the hosts of the cluster's servers.
	Servers []string `codec:"servers"`
	Keyset  Keyset   `codec:"keyset"`
}
