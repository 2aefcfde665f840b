package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// stream completes the row of a GET that answers with one JSON value on each line.
func stream[T any](r route, produce func(ctx context.Context, c *call, emit func([]T) error) error) route {
	r.method = http.MethodGet
	r.response, r.mediaType = reflect.TypeFor[T](), mediaStream
	r.headers = append(r.headers, api.HeaderStale, api.HeaderBehind)

	r.serve = func(c *call) error {
		return c.serveStream(func(ctx context.Context, out *lineWriter) error {
			return produce(ctx, c, func(items []T) error { return writeItems(out, items) })
		})
	}
	return r
}

func (c *call) serveStream(produce func(context.Context, *lineWriter) error) error {
	release, err := c.hold()
	if err != nil {
		return err
	}
	defer release()

	c.sync()
	out := &lineWriter{call: c}
	err = out.during(produce)

	if err != nil && !out.started {
		return err
	}
	var last []errorResponse
	if err != nil {
		last = append(last, errorResponse{Error: c.wireError(err)})
	}

	// If this fails the client sees a broken stream, which is the truth.
	_ = writeItems(out, last)
	return nil
}

// lineWriter sends the status with the first write, so that an error before it
// is an ordinary one.
type lineWriter struct {
	call *call

	mutex   sync.Mutex
	started bool
}

// during runs produce, with keep-alives beside it that end before it returns.
func (w *lineWriter) during(produce func(context.Context, *lineWriter) error) error {
	ctx, cancel := context.WithCancelCause(w.call.context())

	var group sync.WaitGroup
	defer group.Wait()
	defer cancel(nil)
	group.Go(func() { cancel(w.keepAlive(ctx)) })

	err := produce(ctx, w)
	if ctx.Err() != nil {
		// A stream that was cut short must not look whole, whatever produce says.
		return context.Cause(ctx)
	}
	return err
}

// keepAlive writes blank lines, until the client is gone or its token is no longer good.
func (w *lineWriter) keepAlive(ctx context.Context) error {
	ticker := time.NewTicker(w.call.handler.keepAlive)
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}

		if _, err := w.call.authenticate(); structs.CodeOf(err) == structs.CodeUnauthenticated {
			return err
		}
		if w.hasStarted() {
			if err := w.write([]byte{'\n'}); err != nil {
				return err
			}
		}
	}
}

func (w *lineWriter) hasStarted() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.started
}

func writeItems[T any](w *lineWriter, items []T) error {
	var lines []byte
	for i := range items {
		line, err := encode(&items[i])
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	return w.write(lines)
}

func (w *lineWriter) write(lines []byte) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	c := w.call
	if !w.started {
		w.started = true
		c.sendHeader(http.StatusOK, mediaStream)
	}

	_ = c.control.SetWriteDeadline(time.Now().Add(sendTimeout))
	_, err := c.writer.Write(lines)
	if err == nil {
		err = c.control.Flush()
	}
	if err != nil {
		return structs.Errorf(structs.CodeUnavailable, "the client stopped reading: %v", err)
	}
	return nil
}
