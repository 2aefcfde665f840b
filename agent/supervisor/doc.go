// Package supervisor owns the runs of one machine: it starts and stops them,
// keeps their exit codes and collects their output. It is a process of its own
// (Main) that outlives the agent, which reaches it through a Client.
//
// It must not know why a run starts or stops. Restarts, checks, time limits and
// the servers are the agent's business.
//
// A test binary can stand in for "twine supervisor DIR": its TestMain calls
// Main(os.Args[2]) when os.Args[1] is "supervisor". The agent reads logs with
// logs.Serve(ctx, LogDir(dir), ...).
package supervisor
