// Package api is the Go client of Twine's HTTP API. With packages structs, taskcontrol and
// scheduler it is Twine's public Go interface.
//
// A [Client] is made from a [Config], which is the cluster's admin.json. It
// trusts only the cluster's own certificate authority, learns of the other
// servers from each answer, and moves to another when one is away or hung. It
// repeats a write with the same idempotency key, so the write happens once.
//
// A failure that a server reports, and the failure to reach any server, is a
// [structs.Error]: decide on [structs.CodeOf], never on its text.
//
// The package knows nothing of how servers store state or talk to their peers.
package api
