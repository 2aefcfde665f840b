// Package queuecall carries signed calls to queues' dispatchers, through their agents, on connections that it keeps.
// It must not know who may make a call, or what one means.
package queuecall

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

// These are above any answer of a dispatcher. Any job can pose as one, and a few bytes of JSON make a large value.
const (
	maxAnswerBytes  = 24 << 20
	maxAnswerValues = 100_000
)

// Agents reaches machines' agents.
type Agents interface {
	// Call returns a connection to the machine on which the call has been sent. It closes when ctx ends.
	Call(ctx context.Context, machine string, call peer.Call) (*peer.Conn, error)
}

// Target is a port of one run.
type Target struct {
	Machine string
	Run     peer.TaskRun
	Port    int
}

type targetKey struct{}

// Relay keeps one connection to each target that has been called lately. All calls to it share that, by HTTP/2.
type Relay struct {
	transport *http.Transport
}

// New returns a Relay with no connection.
func New(agents Agents) *Relay {
	transport := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, IdleConnTimeout: 2 * time.Minute,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 3 * time.Second, PingTimeout: 5 * time.Second},
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			target, _ := ctx.Value(targetKey{}).(Target)
			return openTunnel(ctx, agents, target)
		},
	}
	// The way to the agent has TLS already, and the rest of it does not leave the machine.
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &Relay{transport: transport}
}

// Call signs a call with the key. Its error is that of the way there; the dispatcher's own is in the answer.
func (r *Relay) Call(ctx context.Context, to Target, key ed25519.PrivateKey, call structs.QueueCall) (answer structs.QueueAnswer, _ error) {
	body, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}

	// The transport keeps connections by host, so each target needs a name of its own.
	name := sha256.Sum256(fmt.Append(nil, to))
	url := fmt.Sprintf("http://%x%s", name[:16], structs.QueueCallPath)
	request, err := http.NewRequestWithContext(context.WithValue(ctx, targetKey{}, to), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	taskcontrol.Sign(request.Header, key, "queue", time.Now(), body)

	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()

	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err == nil && (response.StatusCode != http.StatusOK || tooManyValues(text) || json.Unmarshal(text, &answer) != nil) {
		err = errors.New("its answer is not a dispatcher's")
	}
	return answer, err
}

// tooManyValues counts objects, which are what costs the most.
func tooManyValues(text []byte) bool {
	if bytes.Count(text, []byte("{")) <= maxAnswerValues {
		return false
	}

	tokens := json.NewDecoder(bytes.NewReader(text))
	for objects := 0; objects <= maxAnswerValues; {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		if token == json.Delim('{') {
			objects++
		}
	}
	return true
}
