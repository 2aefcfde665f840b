package worker

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	firstRedial = 50 * time.Millisecond
	// lastRedial is well within the time for which a new dispatcher keeps a worker's items.
	lastRedial = time.Second
	// lookupTimeout is short, since the address that is known may work while no server does.
	lookupTimeout = 2 * time.Second
)

// Run is the worker. When ctx ends it finishes its items and returns. It takes all that it needs from its task's environment.
func Run(ctx context.Context, logger hclog.Logger) error {
	hello := wire.Hello{Version: wire.Version, Process: rand.Text()}
	if err := json.Unmarshal([]byte(os.Getenv(wire.SpecVariable)), &hello.Settings); err != nil {
		return fmt.Errorf("%s is not a worker's settings, as `twine queue create` sets them: %w", wire.SpecVariable, err)
	}
	hello.Index, _ = strconv.Atoi(os.Getenv("TWINE_TASK_INDEX"))

	secure, keyErr := wire.TLS(os.Getenv(wire.KeyVariable))
	config, configErr := api.ConfigFromEnvironment()
	if err := errors.Join(keyErr, configErr); err != nil {
		return err
	}
	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	debug.SetMemoryLimit(int64(OwnMemory) / 4 * 3)
	slots, err := newSlots()
	if err != nil {
		return fmt.Errorf("prepare to confine items: %w", err)
	}
	hello.Lacks = slots.lacks()

	w := newWorker(hello, slots, logger)
	go w.keepConnected(&dialer{client: client, secure: secure, job: hello.Queue.Job(structs.DispatcherSuffix)})
	return w.work(ctx)
}

// keepConnected lasts as long as the process.
func (w *worker) keepConnected(d *dialer) {
	for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
		conn, err := d.dial()
		if err == nil {
			began := time.Now()
			if err = w.serve(conn); time.Since(began) > lastRedial {
				pause = firstRedial
			}
		}
		if pause < lastRedial {
			w.logger.Info("has no connection to the dispatcher", "error", err)
		}
		time.Sleep(pause)
	}
}

// dialer finds the dispatcher.
type dialer struct {
	client  *api.Client
	secure  *tls.Config
	job     structs.JobID
	address string
}

func (d *dialer) dial() (net.Conn, error) {
	secured := tls.Dialer{NetDialer: &net.Dialer{Timeout: lookupTimeout}, Config: d.secure}
	if d.address != "" {
		if conn, err := secured.Dial("tcp", d.address); err == nil {
			return conn, nil
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	job, _, err := d.client.JobStatus(ctx, d.job, api.ReadOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(job.Tasks) == 0 || job.Tasks[0].Ports[wire.WorkerPort] == 0 {
		return nil, fmt.Errorf("job %s has no machine", d.job)
	}

	d.address = net.JoinHostPort(job.Tasks[0].Address, strconv.Itoa(job.Tasks[0].Ports[wire.WorkerPort]))
	return secured.Dial("tcp", d.address)
}
