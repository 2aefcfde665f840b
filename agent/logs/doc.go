// Package logs owns the tasks' logs on one machine: their format, rotation and
// retention. The supervisor writes them through a Store, and the agent, which is
// another process, reads them with Serve. The two share nothing but the files.
//
// It must not know what a process is, or which placements are over.
package logs
