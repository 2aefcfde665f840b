package httpapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/gorilla/mux"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// call is one request and its answer.
type call struct {
	handler *handler
	route   *route
	writer  http.ResponseWriter
	request *http.Request
	control *http.ResponseController

	identity structs.Identity
	query    url.Values
	page     paging.Page
	// next is where the page after this one starts, as the backend names it.
	next string

	trail trail
	// refunds give back the room that the body has taken.
	refunds []func()
}

// errorResponse is the body of every failure, and the last line of a stream that failed.
type errorResponse struct {
	Error *structs.Error `json:"error"`
}

var statusOfCode = map[structs.Code]int{
	structs.CodeInvalid:          http.StatusBadRequest,
	structs.CodeUnauthenticated:  http.StatusUnauthorized,
	structs.CodeForbidden:        http.StatusForbidden,
	structs.CodeNotFound:         http.StatusNotFound,
	structs.CodeMethodNotAllowed: http.StatusMethodNotAllowed,
	structs.CodeConflict:         http.StatusConflict,
	structs.CodeTooLarge:         http.StatusRequestEntityTooLarge,
	structs.CodeRateLimited:      http.StatusTooManyRequests,
	structs.CodeInternal:         http.StatusInternalServerError,
	structs.CodeUnavailable:      http.StatusServiceUnavailable,
}

func (c *call) context() context.Context { return c.request.Context() }

func (c *call) pathValue(name string) string { return mux.Vars(c.request)[name] }

// subject returns what a read is narrowed to. Either may be empty.
func (c *call) subject() (entitlement, job string) {
	if named := c.pathValue("entitlement"); named != "" {
		return named, c.pathValue("name")
	}
	return c.query.Get("entitlement"), ""
}

// sync brings the local state up to date, or marks the answer as stale.
func (c *call) sync() {
	entitlement, job := c.subject()
	c.markBehind(c.handler.Cluster.Sync(c.context(), entitlement, job))
}

// markBehind marks the answer as stale, if there are groups that it may lag behind.
func (c *call) markBehind(behind []string) {
	if behind != nil {
		c.writer.Header().Set(api.HeaderBehind, strings.Join(behind, ","))
		c.writer.Header().Set(api.HeaderStale, "true")
	}
}

func (c *call) sendHeader(status int, mediaType string) {
	c.handler.metrics.count(c.route, status)
	c.endAudit()

	// Only a connection that is already lost refuses a deadline.
	_ = c.control.SetWriteDeadline(time.Now().Add(sendTimeout))
	c.writer.Header().Set("Content-Type", mediaType)
	c.writer.WriteHeader(status)
}

func (c *call) send(status int, mediaType string, body []byte) {
	if c.next != "" && status == http.StatusOK {
		c.writer.Header().Set(api.HeaderNextPage, c.pageToken())
	}
	c.writer.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.sendHeader(status, mediaType)

	// A client that has gone cannot be told so.
	_, _ = c.writer.Write(body)
}

func (c *call) sendJSON(status int, value any) error {
	body, err := encode(value)
	if err != nil {
		return err
	}

	c.send(status, mediaJSON, body)
	return nil
}

// end comes last, whatever became of the call.
func (c *call) end() {
	c.endAudit()
	for _, refund := range c.refunds {
		refund()
	}
}

func (c *call) fail(err error) {
	failure := c.wireError(err)
	c.trail.failure = failure
	if failure.Code == structs.CodeUnauthenticated {
		c.writer.Header().Set("WWW-Authenticate", "Bearer")
	}
	if failure.RetryAfter > 0 {
		c.writer.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Std().Seconds()))))
	}

	status, known := statusOfCode[failure.Code]
	if !known {
		status = http.StatusInternalServerError
	}

	// An errorResponse holds only strings, so it always encodes.
	_ = c.sendJSON(status, errorResponse{Error: failure})
}

func (c *call) wireError(err error) *structs.Error {
	failure := structs.AsError(scopeError(c.identity.Scope, err))
	if failure.Code != structs.CodeInternal {
		return failure
	}

	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return structs.Errorf(structs.CodeUnavailable,
			"the servers did not answer in time; check that most of them are up and can reach each other")
	case errors.Is(err, context.Canceled):
		return structs.Errorf(structs.CodeUnavailable, "this server is stopping; try another")
	}

	c.handler.Logger.Error("request failed", "route", c.route.name, "error", err)
	return failure
}

// wireFormat is that of encoding/json, but a list or map that is empty is never null.
var wireFormat = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false))

// encode returns one line of JSON.
func encode(value any) ([]byte, error) {
	body, err := json.Marshal(value, wireFormat)
	if err != nil {
		return nil, fmt.Errorf("encode the answer: %w", err)
	}
	return append(body, '\n'), nil
}

// refuse returns an error that names the field or parameter at fault.
func refuse(code structs.Code, field, format string, args ...any) *structs.Error {
	err := structs.Errorf(code, format, args...)
	err.Field = field
	return err
}

// clip shortens a caller's text for a message.
func clip(text string) string { return fmt.Sprintf("%.64s", text) }
