// Package e2e holds the tests that run real processes of the real binary. They act as a
// user would, through the command line and the public client, and check what they are
// told against the machine's processes. They must not know how a member works inside.
package e2e
