package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// maxSilence catches a server that answers pings but not the request.
	maxSilence = max(3*KeepAliveInterval, WriteTimeout+5*time.Second)
	// uploadTimePerByte allows for a link of 100 kB/s.
	uploadTimePerByte = 10 * time.Microsecond
	maxAnswerBytes    = 256 << 20
)

var errSilent = errors.New("the server went silent")

// request is one call, whichever server it goes to.
type request struct {
	method string
	path   string
	query  url.Values
	read   ReadOptions
	key    string
	body   []byte
	// held is how long the server may hold a request that has no cursor.
	held time.Duration
	// stream leaves a good answer's body unread.
	stream bool
	// anyStatus takes the body as the answer whatever the status.
	anyStatus bool
}

// reply is what one server said.
type reply struct {
	meta Meta
	// server is the address that answered.
	server string
	// One of refusal, body and stream is set.
	refusal *structs.Error
	body    []byte
	stream  io.ReadCloser
	// retryAfter is set with a refusal that is CodeRateLimited.
	retryAfter time.Duration
}

func (r *reply) discard() {
	if r != nil && r.stream != nil {
		_ = r.stream.Close()
	}
}

// attempt sends the request to one server. An error means that there was no
// whole answer; connected then says whether the server may have got the request.
func (c *Client) attempt(ctx context.Context, address string, r request) (_ *reply, connected bool, err error) {
	var gotConnection atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { gotConnection.Store(true) },
	})

	ctx, cancel := context.WithCancelCause(ctx)
	allowed := maxSilence + r.read.blocks() + r.held + time.Duration(len(r.body))*uploadTimePerByte
	body := &watchedBody{cancel: cancel, timer: time.AfterFunc(allowed, func() { cancel(errSilent) })}

	response, err := c.roundTrip(ctx, address, r)
	body.timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, gotConnection.Load(), err
	}

	c.servers.learn(response.Header.Get(HeaderServers))
	if response.Header.Get(HeaderHeld) == "true" && c.options.OnHeld != nil {
		c.options.OnHeld()
	}
	body.source = response.Body
	answer, err := readReply(response, body, r)
	if err == nil {
		answer.server = address
	}
	return answer, true, err
}

func (c *Client) roundTrip(ctx context.Context, address string, r request) (*http.Response, error) {
	target := address + r.path
	if query := r.read.encode(r.query); query != "" {
		target += "?" + query
	}

	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}

	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	if r.key != "" {
		outgoing.Header.Set(HeaderIdempotencyKey, r.key)
	}
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}

	// The bare transport follows no redirect, so the token goes nowhere else.
	return c.transport.RoundTrip(outgoing)
}

func readReply(response *http.Response, body io.ReadCloser, r request) (*reply, error) {
	answer := &reply{meta: Meta{
		Cursor:   response.Header.Get(HeaderCursor),
		NextPage: response.Header.Get(HeaderNextPage),
		Stale:    response.Header.Get(HeaderStale) == "true",
		Behind:   strings.FieldsFunc(response.Header.Get(HeaderBehind), func(r rune) bool { return r == ',' }),
	}}

	good := response.StatusCode == http.StatusOK || r.anyStatus
	if good && r.stream {
		answer.stream = body
		return answer, nil
	}
	defer body.Close()

	text, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	}
	if good {
		answer.body = text
		return answer, nil
	}

	var failure struct{ Error *structs.Error }
	if json.Unmarshal(text, &failure) != nil || failure.Error == nil {
		failure.Error = structs.Errorf(structs.CodeInternal, "the server answered %q", response.Status)
	}
	answer.refusal, answer.retryAfter = failure.Error, retryAfter(response)
	return answer, nil
}

// watchedBody fails a Read that gets nothing for maxSilence. The time between
// reads does not count, so a slow consumer is not taken for a silent server.
type watchedBody struct {
	source io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(maxSilence)
	defer b.timer.Stop()
	return b.source.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.source.Close()
}
