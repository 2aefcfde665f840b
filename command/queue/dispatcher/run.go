package dispatcher

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// Volume names the one that the dispatcher's job must have.
const Volume = "items"

const (
	// maxConnections bounds those of each port.
	maxConnections = 4 * structs.MaxQueueWorkers
	// maxStreams is as many requests as a server holds open.
	maxStreams = 10_000
)

// cluster is what the dispatcher needs of an api.Client.
type cluster interface {
	JobStatus(ctx context.Context, id structs.JobID, options api.ReadOptions) (structs.JobStatus, api.Meta, error)
	ScaleJob(ctx context.Context, id structs.JobID, request structs.ScaleJobRequest, options api.WriteOptions) (structs.JobChange, error)
	ControlKeys(ctx context.Context, options api.ReadOptions) (structs.ControlKeys, api.Meta, error)
}

// Memory returns what the dispatcher of a queue asks for.
func Memory(spec *structs.QueueSpec) structs.Bytes {
	const base, perItem = 192 * structs.MiB, 4 * structs.KiB
	return base + structs.Bytes(spec.MaxItems)*perItem/structs.MiB*structs.MiB
}

// Run is the dispatcher, until ctx ends. It takes all that it needs from its task's environment.
func Run(ctx context.Context, logger hclog.Logger) error {
	if os.Getenv("TWINE_TASK_INDEX") != "0" {
		return errors.New("a queue has one dispatcher, which is task 0 of its job")
	}

	var spec structs.QueueSpec
	if err := json.Unmarshal([]byte(os.Getenv(wire.SpecVariable)), &spec); err != nil {
		return fmt.Errorf("%s is not a queue's spec, as `twine queue create` sets it: %w", wire.SpecVariable, err)
	}
	spec = spec.WithDefaults()
	secure, keyErr := wire.TLS(os.Getenv(wire.KeyVariable))
	config, configErr := api.ConfigFromEnvironment()
	if err := errors.Join(spec.Validate(), keyErr, configErr); err != nil {
		return err
	}
	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	debug.SetMemoryLimit(int64(Memory(&spec)) / 4 * 3)
	stored, err := openStore(os.Getenv(structs.VolumeEnvName(Volume)))
	if err != nil {
		return err
	}
	defer func() { _ = stored.db.Close() }()

	d, err := newDispatcher(&spec, stored, logger)
	if err != nil {
		return err
	}
	logger.Info("started", "queue", spec.String(), "waiting", d.counts.Waiting, "running", d.counts.Running)
	return (&front{dispatcher: d, client: client}).serve(ctx, secure)
}

func (f *front) serve(ctx context.Context, secure *tls.Config) error {
	// The agent tries this address first, so any other would leave it free for an item to pose as the dispatcher.
	own := os.Getenv("TWINE_IP")
	calls, callsErr := listen(ctx, own, structs.QueuePort)
	controls, controlsErr := listen(ctx, own, wire.ControlPort)
	workers, workersErr := listen(ctx, own, wire.WorkerPort)
	if err := errors.Join(callsErr, controlsErr, workersErr); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, calls, f.callRoutes()) })
	group.Go(func() error { return serveHTTP(ctx, controls, f.controlRoutes()) })
	group.Go(func() error { return f.acceptWorkers(ctx, tls.NewListener(workers, secure)) })
	group.Go(func() error { return f.keepJournal(ctx) })

	go f.keepTrust(ctx)
	f.plan(ctx, f.client)
	return group.Wait()
}

// plan starts the loops that go by the clock.
func (d *dispatcher) plan(ctx context.Context, client cluster) {
	go repeat(ctx, d.tend)
	go repeat(ctx, d.forecast)
	for _, p := range d.pools() {
		go d.keepScaled(ctx, client, p)
	}
}

func listen(ctx context.Context, host, port string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, os.Getenv(structs.PortEnvName(port))))
	if err != nil {
		return nil, fmt.Errorf("listen on port %s: %w", port, err)
	}
	return netutil.LimitListener(listener, maxConnections), nil
}

func serveHTTP(ctx context.Context, listener net.Listener, routes http.Handler) error {
	server := &http.Server{
		Handler: routes, Protocols: new(http.Protocols), ReadHeaderTimeout: wire.Silence, IdleTimeout: 5 * time.Minute,
		ReadTimeout: 2 * structs.MaxQueueWait, HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (d *dispatcher) acceptWorkers(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("accept a worker: %w", err)
		}
		go d.serveWorker(ctx, conn)
	}
}
