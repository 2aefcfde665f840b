package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	// sendTimeout is how long a client may leave one answer, or one batch of a stream, unread.
	sendTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// NewServer returns a server for handler on which no client can hold resources
// for ever. Start it with ServeTLS(listener, "", ""), which offers HTTP/2:
// clients tell a hung server from a slow request by HTTP/2's pings.
//
// Shutdown ends blocking reads and streams at once, so it does not wait for them.
func NewServer(handler http.Handler, tlsConfig *tls.Config, logger hclog.Logger) *http.Server {
	ctx, cancel := context.WithCancel(context.Background())

	// Streams outlast any ReadTimeout or WriteTimeout, so the handler sets those deadlines for each step.
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         tlsConfig,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute, WriteByteTimeout: sendTimeout},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		// Mostly failed handshakes, which any port scan causes.
		ErrorLog: logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	server.RegisterOnShutdown(cancel)
	return server
}
