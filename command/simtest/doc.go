// Package simtest runs a whole cluster on one goroutine and a virtual clock, with
// every choice drawn from one seed.
//
// The stores, the scheduler with its gate and allocator, liveness, hand-offs, migrations,
// desired sets, views and the agent's reconciler are the product's own. The package owns what
// surrounds them: the replicated logs, the network, the thin loops, supervisors,
// processes and users. It must not know of sockets, files or the real clock.
//
// A run has users, who change jobs and entitlements, and faults for a while. Then it heals
// and must converge. Invariants watch it through hooks. They work from the stored records
// and the simulated processes, and never ask the product whether it is right.
//
// A new fault or invariant is a file of its own, and a line in fault.go or invariant.go.
//
//	go test ./command/simtest                                  # 1,000 seeds
//	go test ./command/simtest -run Seeds -seeds 50000          # a soak
//	go test ./command/simtest -run Seeds -seed 17 -story       # one seed, with its trace
//	go test ./command/simtest -run Planted -tags planted -v    # bugs planted in the product; -every-bug for more
package simtest
