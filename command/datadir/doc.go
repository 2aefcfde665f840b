// Package datadir owns the top of a member's data dir: that it is Twine's, of a
// known format, for this kind of member, and used by one process. It knows
// nothing of what the server and the agent keep in their parts of it.
package datadir
