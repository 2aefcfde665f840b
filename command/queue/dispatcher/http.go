package dispatcher

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// maxCallBytes is above the largest request with each of its characters escaped.
const maxCallBytes = 8 * structs.MaxRequestBytes

// front is the dispatcher's HTTP. It acts only on what a server has signed.
type front struct {
	*dispatcher

	client  cluster
	trusted atomic.Pointer[trust]

	refreshing sync.Mutex
	refreshed  time.Time
}

// trust is what follows from one version of the cluster's control keys.
type trust struct {
	text       string
	keys       []ed25519.PublicKey
	controller http.Handler
}

// refresh asks for the keys, at most once a second. Until that succeeds the old ones hold.
func (f *front) refresh(ctx context.Context) error {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	if time.Since(f.refreshed) < time.Second {
		return nil
	}
	defer func() { f.refreshed = time.Now() }()

	keys, err := f.client.ControlKeys(ctx)
	next := &trust{text: strings.Join(keys.Keys, " ")}
	if last := f.trusted.Load(); err != nil || last != nil && last.text == next.text {
		return err
	}

	if next.keys, err = taskcontrol.ParseKeys(next.text); err != nil {
		return err
	}
	if next.controller, err = taskcontrol.Handler(next.text, f.control); err == nil {
		f.trusted.Store(next)
	}
	return err
}

func (f *front) keepTrust(ctx context.Context) {
	repeat(ctx, func() time.Duration {
		if err := f.refresh(ctx); err != nil && ctx.Err() == nil {
			f.logger.Warn("cannot read the cluster's control keys", "error", err)
		}
		if f.trusted.Load() == nil {
			return time.Second
		}
		return recountInterval
	})
}

func (f *front) verify(r *http.Request, body []byte) error {
	check := func() error {
		var keys []ed25519.PublicKey
		if trusted := f.trusted.Load(); trusted != nil {
			keys = trusted.keys
		}
		return taskcontrol.Verify(r.Header, keys, time.Now(), body)
	}

	if check() == nil {
		return nil
	}
	if err := f.refresh(r.Context()); err != nil {
		return err
	}
	return check()
}

func (f *front) readCall(w http.ResponseWriter, r *http.Request) (call structs.QueueCall, _ error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallBytes))
	if err == nil {
		err = f.verify(r, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &call)
	}
	if err == nil && call.Queue != f.spec.QueueID {
		err = fmt.Errorf("it is for queue %s", call.Queue)
	}
	return call, err
}

func (f *front) callRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+structs.QueueCallPath, func(w http.ResponseWriter, r *http.Request) {
		var answer structs.QueueAnswer
		if call, err := f.readCall(w, r); err != nil {
			answer.Error = structs.Errorf(structs.CodeUnavailable, "the dispatcher of queue %s refuses the server's call: %v", f.spec.QueueID, err)
		} else {
			answer = f.answer(r.Context(), &call)
		}
		_ = json.NewEncoder(w).Encode(answer) // A caller that has gone cannot be told.
	})
	return routes
}

func (f *front) controlRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(f.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET "+wire.HealthPath, func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST "+wire.ControlPath, func(w http.ResponseWriter, r *http.Request) {
		if trusted := f.trusted.Load(); trusted != nil {
			trusted.controller.ServeHTTP(w, r)
		} else {
			http.Error(w, "the dispatcher has yet to learn the control keys", http.StatusServiceUnavailable)
		}
	})
	return routes
}
