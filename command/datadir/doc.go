// Package datadir owns the top of a member's data dir: that it is Twine's, of a
// known format, for this kind of member, and used by one process. Of what the
// server and the agent keep in their parts, it knows only whether they have an identity.
package datadir
