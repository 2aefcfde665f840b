// Package driver runs commands, on the host or through runc. It owns how a process is started,
// limited, recognised again, signalled and waited for, and which processes
// belong to one run.
//
// It must not know what a task or a job is, and it stores nothing: its caller
// keeps a sandbox's name and its processes' identities.
package driver
