// Bench measures how fast a task starts and what an agent costs, on clusters of real
// processes with TLS and fsync. It knows of them only what a user can see.
//
//	go run ./command/bench [-jobs N] [-tasks N] [-settle DURATION]
//
// The data dirs are made in TMPDIR, so that picks the disk. As root, tasks get cgroups.
package main
