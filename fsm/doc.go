// Package fsm holds what the replicated state machines have in common: the
// command envelope, the feature level, snapshot framing, idempotency keys, events
// and change notification.
//
// A command is a decision, not a request to decide. Time arrives with its entry,
// and applying it reads no clock and calls nothing, so equal logs give equal
// states. The package knows nothing of Raft, of networks, or of any one noun.
package fsm
