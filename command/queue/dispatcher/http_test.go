package dispatcher

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// slowBody tells whether it has been read, and has nothing to give until it is ended.
type slowBody struct {
	read atomic.Bool
	end  chan struct{}
}

func (b *slowBody) Read([]byte) (int, error) {
	b.read.Store(true)
	<-b.end
	return 0, io.ErrUnexpectedEOF
}

// post starts a request that states a length, and returns once that can get no further.
func post(ctx context.Context, routes http.Handler, path string, length int64) (*slowBody, *httptest.ResponseRecorder) {
	body, answer := &slowBody{end: make(chan struct{})}, httptest.NewRecorder()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, body)
	request.ContentLength = length

	go routes.ServeHTTP(answer, request)
	synctest.Wait()
	return body, answer
}

func TestBodiesShareOneBudgetOnEachPort(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		f := &front{dispatcher: r.dispatcher}
		drain := func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(io.Discard, request.Body) }
		f.trusted.Store(&trust{controller: http.HandlerFunc(drain)})

		for path, routes := range map[string]http.Handler{structs.QueueCallPath: f.callRoutes(), wire.ControlPath: f.controlRoutes()} {
			for _, length := range []int64{-1, maxCallBytes + 1} {
				body, answer := post(r.ctx, routes, path, length)
				r.want("whether a body of no bounded length is read", body.read.Load(), false)
				r.want("whether it is refused", strings.Contains(answer.Body.String(), "no stated length, or is too large"), true)
			}

			impatient, leave := context.WithCancel(r.ctx)
			large, _ := post(r.ctx, routes, path, maxCallBytes-1)
			gone, _ := post(impatient, routes, path, maxCallBytes)
			leave()
			last, _ := post(r.ctx, routes, path, 1)
			beyond, _ := post(r.ctx, routes, path, 1)
			r.want("which bodies are read", []bool{large.read.Load(), gone.read.Load(), last.read.Load(), beyond.read.Load()},
				[]bool{true, false, true, false})

			close(large.end)
			synctest.Wait()
			r.want("whether a body is read once there is room", beyond.read.Load(), true)
			close(last.end)
			close(beyond.end)
		}
	})
}
