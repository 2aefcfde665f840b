package taskcontrol

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

// agentGrace is the time beyond a command's own for reaching its agent.
const agentGrace = 10 * time.Second

// Agents reaches machines' agents.
type Agents interface {
	// Call returns a connection to the machine on which the call has been sent. It closes when ctx ends.
	Call(ctx context.Context, machine string, call peer.Call) (*peer.Conn, error)
}

// Phone makes calls.
type Phone struct {
	Agents Agents
	// Key returns the key that signs them.
	Key func() ed25519.PrivateKey
}

// transport is used without a client, so it follows no redirect: only the address that the job names is called.
// It has no proxy, and keeps no connection, since calls are rare and a controller's tasks come and go.
var transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10}

// Dial makes a call, within its timeout.
func (p *Phone) Dial(ctx context.Context, call *Call) Outcome {
	if call.Request == nil {
		return p.run(ctx, call)
	}

	ctx, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()

	// The reasons leave out addresses, whose local port differs with each call.
	answer, err := p.post(ctx, call)
	if errno, is := errors.AsType[syscall.Errno](err); is {
		err = errno
	} else if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("it took longer than %s", call.Timeout)
	}
	return Outcome{Answer: answer, Err: err}
}

func (p *Phone) post(ctx context.Context, call *Call) (answer structs.ControlAnswer, _ error) {
	body, err := json.Marshal(call.Request)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.URL, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "twine-task-control")
	taskcontrol.Sign(request.Header, p.Key(), "call-"+strconv.FormatUint(call.Request.Sequence, 10), time.Now(), body)

	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()

	switch body, err = io.ReadAll(io.LimitReader(response.Body, structs.MaxControlAnswerBytes+1)); {
	case err != nil:
		return answer, err
	case response.StatusCode/100 != 2:
		return answer, errors.New(withLastLine(fmt.Sprintf("status %d", response.StatusCode), string(body)))
	case len(body) > structs.MaxControlAnswerBytes:
		return answer, fmt.Errorf("its answer is over %s", structs.Bytes(structs.MaxControlAnswerBytes))
	case len(bytes.TrimSpace(body)) == 0:
		return answer, nil
	}

	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("its answer cannot be read: %w", err)
	}
	return answer, nil
}

func (p *Phone) run(ctx context.Context, call *Call) Outcome {
	ctx, cancel := context.WithTimeout(ctx, call.Timeout+agentGrace)
	defer cancel()

	exec := &peer.ExecCall{
		Run: peer.TaskRun{Task: call.Task, Run: call.Run}, Command: call.Command, Timeout: call.Timeout,
		Env: []string{"TWINE_STOP_CAUSE=" + string(call.Cause)},
	}
	conn, err := p.Agents.Call(ctx, call.Machine, peer.Call{Exec: exec})
	if err != nil {
		return Outcome{Err: err}
	}

	var result peer.ExecResult
	switch err := conn.Receive(&result, 0); {
	case err != nil:
		return Outcome{Err: errors.New("its agent does not answer")}
	case result.Problem != "":
		return Outcome{Err: errors.New(result.Problem)}
	case result.TimedOut:
		return Outcome{Err: fmt.Errorf("it took longer than %s", call.Timeout)}
	case result.Code != 0:
		return Outcome{Answer: structs.ControlAnswer{Reason: withLastLine(fmt.Sprintf("exit code %d", result.Code), result.Output)}}
	}
	return Outcome{Approved: true}
}

func withLastLine(what, output string) string {
	if output = strings.TrimSpace(output); output != "" {
		what += ": " + output[strings.LastIndexByte(output, '\n')+1:]
	}
	return what
}
