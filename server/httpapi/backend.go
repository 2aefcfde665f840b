package httpapi

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// The interfaces in this file share three conventions. A watch channel signals
// "may have changed" until its context ends, and is never closed before that.
// A write's key is the request's idempotency key. A list's next is the After of
// the following page, or empty on the last one. A list keeps to its page's Scope.

// Auth knows the API's tokens.
type Auth interface {
	// Authenticate returns CodeUnauthenticated for a secret that it does not
	// know. It is called again while a stream is open.
	Authenticate(ctx context.Context, secret string) (structs.Identity, error)
	// Presume returns the run whose token the secret is, if this server's own copy has that run as live. It asks nobody.
	Presume(secret string) (structs.Identity, bool)
	// AwaitEnd returns CodeUnauthenticated as soon as it sees that the token has ended, or nil when ctx ends.
	AwaitEnd(ctx context.Context, identity structs.Identity) error
}

// Cluster is the control plane itself.
type Cluster interface {
	// Sync makes the local state include every acknowledged write to an entitlement, or with none
	// to any. With a job, only those to that job need be. It returns the groups for which it could not, and comes before every read.
	Sync(ctx context.Context, entitlement, job string) (behind []string)
	// Gaps counts the times that a read may have missed an entitlement, or with none any, because it was between two shards.
	// One that is not proven even after a Sync only means that the entitlement is new.
	Gaps(entitlement string) (found, proven uint64)

	Health() structs.Health
	Cluster() structs.Cluster
	// Servers is called for every response, so it must be cheap.
	Servers() []structs.Server
	WatchCluster(ctx context.Context) <-chan struct{}

	RemoveServer(ctx context.Context, key, name string) error
	Resume(ctx context.Context, key string, request structs.ResumeClusterRequest) (structs.ResumeClusterResponse, error)
}

// Jobs reads and changes jobs.
type Jobs interface {
	// ListJobs lists every entitlement when given none.
	ListJobs(entitlement string, page paging.Page) (jobs []structs.JobSummary, next string, err error)
	// JobStatus returns one page of the job's tasks.
	JobStatus(id structs.JobID, page paging.Page) (status structs.JobStatus, next string, err error)
	// ExplainJob chooses the task itself when index is nil.
	ExplainJob(id structs.JobID, index *int) (structs.JobExplanation, error)
	WatchJobs(ctx context.Context) <-chan struct{}
	WatchJob(ctx context.Context, id structs.JobID) <-chan struct{}

	// CheckChange comes before each write to a job's path by a caller who is no admin.
	CheckChange(ctx context.Context, by structs.Identity, id structs.JobID) error
	// SubmitJobs gets valid, distinct jobs with their defaults filled in.
	SubmitJobs(ctx context.Context, key string, by structs.Identity, jobs []structs.Job) ([]structs.JobChange, error)
	ScaleJob(ctx context.Context, key string, id structs.JobID, count int) (structs.JobChange, error)
	RestartJob(ctx context.Context, key string, id structs.JobID, indexes []int) (structs.JobChange, error)
	SuspendJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error)
	ResumeJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error)
	StopJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error)
	DeleteJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error)
}

// Logs fetches tasks' logs from their machines.
type Logs interface {
	// JobLogs calls emit once, maybe with nothing, as soon as the request is known to be good.
	JobLogs(ctx context.Context, id structs.JobID, query structs.LogQuery, emit func([]structs.LogLine) error) error
}

// Machines reads the record of machines.
type Machines interface {
	FleetMap(query structs.FleetQuery, scope structs.Scope) (structs.FleetMap, error)
	ListMachines(filter structs.MachineQuery, page paging.Page) (machines []structs.MachineSummary, next string, err error)
	MachineStatus(name string) (structs.MachineStatus, error)
	WatchMachines(ctx context.Context) <-chan struct{}
	WatchMachine(ctx context.Context, name string) <-chan struct{}
}

// Events reads the cluster's history.
type Events interface {
	// Events calls emit once, maybe with nothing, as soon as the request is known to be good.
	// A scope leaves only the events of its entitlements' jobs.
	Events(ctx context.Context, query structs.EventQuery, scope structs.Scope, emit func([]structs.Event) error) error
}
