package dispatcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// maxCallBytes is above the largest request with each of its characters escaped.
// It is also all the memory that the bodies on one port may have before their signatures are checked.
const maxCallBytes = 8 * structs.MaxRequestBytes

// reserveBody waits until a body of the stated length has room, and returns the function that gives that back.
func reserveBody(room *semaphore.Weighted, r *http.Request) (release func(), _ error) {
	if r.ContentLength < 0 || r.ContentLength > maxCallBytes {
		return nil, errors.New("its body has no stated length, or is too large")
	}
	if err := room.Acquire(r.Context(), r.ContentLength); err != nil {
		return nil, err
	}
	return func() { room.Release(r.ContentLength) }, nil
}

// front is the dispatcher's HTTP. It acts only on what a server has signed.
type front struct {
	*dispatcher

	client  cluster
	trusted atomic.Pointer[trust]

	refreshing sync.Mutex
	refreshed  time.Time
}

func (f *front) readCall(room *semaphore.Weighted, r *http.Request) (call structs.QueueCall, _ error) {
	release, err := reserveBody(room, r)
	if err != nil {
		return call, err
	}
	defer release()

	body := make([]byte, r.ContentLength)
	if _, err = io.ReadFull(r.Body, body); err == nil {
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
	routes, room := http.NewServeMux(), semaphore.NewWeighted(maxCallBytes)
	routes.HandleFunc("POST "+structs.QueueCallPath, func(w http.ResponseWriter, r *http.Request) {
		var answer structs.QueueAnswer
		if call, err := f.readCall(room, r); err != nil {
			answer.Error = structs.Errorf(structs.CodeUnavailable, "the dispatcher of queue %s refuses the server's call: %v", f.spec.QueueID, err)
		} else {
			answer = f.answer(r.Context(), &call)
		}
		_ = json.NewEncoder(w).Encode(answer) // A caller that has gone cannot be told.
	})
	return routes
}

func (f *front) controlRoutes() http.Handler {
	routes, room := http.NewServeMux(), semaphore.NewWeighted(maxCallBytes)
	routes.Handle("GET /metrics", promhttp.HandlerFor(f.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET "+wire.HealthPath, func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST "+wire.ControlPath, func(w http.ResponseWriter, r *http.Request) {
		release, err := reserveBody(room, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		defer release()

		if trusted := f.trusted.Load(); trusted != nil {
			trusted.controller.ServeHTTP(w, r)
		} else {
			http.Error(w, "the dispatcher has yet to learn the control keys", http.StatusServiceUnavailable)
		}
	})
	return routes
}
