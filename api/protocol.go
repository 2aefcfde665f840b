package api

import (
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// ServerName is the name in every server's certificate. Clients check it in
// place of the address, so a server can be reached by any name or through a tunnel.
const ServerName = "server.twine"

// The headers of the HTTP API.
const (
	// HeaderIdempotencyKey makes a write safe to repeat.
	HeaderIdempotencyKey = "Idempotency-Key"
	// HeaderCursor identifies an answer, for a later blocking read.
	HeaderCursor = "Twine-Cursor"
	// HeaderNextPage picks the next page. The last page has none.
	HeaderNextPage = "Twine-Next-Page"
	// HeaderStale is "true" on an answer from a server that could reach no leader.
	HeaderStale = "Twine-Stale"
	// HeaderHeld is "true" in every answer while a restored cluster waits to be resumed.
	HeaderHeld = "Twine-Held"
	// HeaderBehind then lists the groups concerned, with commas between them: "root", or shards.
	HeaderBehind = "Twine-Behind"
	// HeaderServers lists the servers' API addresses, with commas between them.
	HeaderServers = "Twine-Servers"
)

// The bounds that clients and servers share.
const (
	// MaxServers bounds the addresses in HeaderServers.
	MaxServers = 16
	// MaxIdempotencyKeyBytes bounds an idempotency key.
	MaxIdempotencyKeyBytes = 128
	// DefaultWait is how long a blocking read waits, and MaxWait is the longest that it may ask for.
	DefaultWait = 30 * time.Second
	MaxWait     = 10 * time.Minute
	// WriteTimeout is how long a server tries to commit a write.
	WriteTimeout = 10 * time.Second
	// KeepAliveInterval is the longest that a stream stays silent.
	KeepAliveInterval = 5 * time.Second
)

// ValidateIdempotencyKey checks the value of a HeaderIdempotencyKey.
func ValidateIdempotencyKey(key string) error {
	if len(key) <= MaxIdempotencyKeyBytes && !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil
	}

	err := structs.Errorf(structs.CodeInvalid,
		"an idempotency key is at most %d printable ASCII characters", MaxIdempotencyKeyBytes)
	err.Field = HeaderIdempotencyKey
	return err
}

// MaxTail is the most past lines, or events, that a stream can be asked to start with.
const MaxTail = 1_000_000_000
