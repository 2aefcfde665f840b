package stream

import (
	"context"
	"net/netip"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// Handler receives what a stream brings, in order and from one goroutine. The
// stream is not read while a call blocks.
type Handler interface {
	// Opened and Closed enclose the time in which reports are sent.
	Opened()
	Closed()
	// Desired gets a set with all its specs, which it must not change.
	Desired(*peer.Desired)
	Acked([]peer.Ack)
	Leased(*peer.LeaseGrant)
}

// Monitor checks the machine's health.
type Monitor interface {
	// Health is asked for each heartbeat.
	Health() *peer.Health
	// HearTime gets the time in each answer to one, and the machine's own.
	HearTime(server, own time.Time)
}

// Catalog says which jobs to follow, and takes the news of them.
type Catalog interface {
	SetConnected(bool)
	// Wished signals when Wishes may return something other than nil.
	Wished() <-chan struct{}
	Wishes() *peer.ServiceWishes
	Hear(*peer.ServiceNews)
}

// Power takes what is said of power. Neither call may wait.
type Power interface {
	// Opened says that a new stream wants its first report.
	Opened()
	Hear(*peer.PowerOrder)
}

// Config is what a Stream needs.
type Config struct {
	// Dir is where the machine's pool is remembered.
	Dir         string
	Credentials *peer.Credentials
	// Bind is where gossip listens and connections come from. Advertise is what pool-mates are told.
	Bind      netip.Addr
	Advertise netip.Addr
	// Join are hosts to try beside those that the cluster has told of.
	Join  []string
	Hello peer.Hello

	// Gossip makes the machine a member of its pool.
	Gossip bool
	// Goodbye announces, when Run ends, that the agent expects to be back.
	Goodbye bool

	Handler Handler
	// Recovery may be nil.
	Recovery Recovery
	// Monitor, Catalog and Power may be nil.
	Monitor Monitor
	Catalog Catalog
	Power   Power
	// HearScrapes may be nil, and must not wait.
	HearScrapes func([]peer.Scrape)
	// ServeLogs answers a call for logs. Several may run at once.
	ServeLogs func(ctx context.Context, call peer.LogsCall, send func(peer.LogBatch) error) error
	// ServeImages looks up and pulls images. Several may run at once.
	ServeImages func(ctx context.Context, call peer.ImageCall, send func(peer.ImageResult) error) error
	// ServeSession carries a user's session until it is over, and bounds how many run at once.
	ServeSession func(ctx context.Context, call peer.SessionCall, server structs.SessionLink) error
	// Measure says what runs use. Several may run at once.
	Measure func(ctx context.Context, call peer.UsageCall) peer.UsageResult
	// Exec runs a command in a task. Several may run at once.
	Exec   func(ctx context.Context, call peer.ExecCall) peer.ExecResult
	Logger hclog.Logger
}
