// Bench measures clusters of real processes, with TLS and fsync. It knows of them only what a user can see.
//
//	go run ./command/bench NAME [FLAGS]
//
// Without a name it lists the benchmarks. The data dirs are made in TMPDIR, so that picks the disk. As root, tasks get cgroups.
package main
