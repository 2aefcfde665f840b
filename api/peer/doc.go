// Package peer is how the members of a cluster talk: their identities and
// credentials, joining, the mutual TLS of the peer port, its messages, and calls
// between servers. It is not a public interface.
//
// It proves who is at the other end of a connection. It must not know what that
// member may do, how certificates are signed, or anything of the replicated state.
package peer
