// Package harness runs clusters of real processes on one Linux machine, for tests and
// benchmarks. It builds the binary, starts and signals members, finds their supervisors
// and tasks, and removes every process, cgroup, mount and directory that it caused.
//
// A program that uses it does its work inside Main. The package knows the command line,
// the public client and where a data dir keeps its supervisor, and nothing else of a member.
package harness
