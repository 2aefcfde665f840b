// Package cgroup owns a supervisor's control groups, on v1, hybrid and v2 machines:
// their names, limits, members and out-of-memory events.
//
// It must not know what a task is, and it starts and signals nothing.
package cgroup
