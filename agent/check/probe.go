package check

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxReasonRunes bounds what a task can put into the reason for a failure.
const maxReasonRunes = 120

// transport is used without a client, so it follows no redirect. It has no
// proxy, and each probe proves that the task accepts a new connection.
var transport = &http.Transport{
	DisableKeepAlives:      true,
	DisableCompression:     true,
	MaxResponseHeaderBytes: 64 << 10,
}

func probe(ctx context.Context, check structs.Check, target Target) error {
	if len(check.Command) > 0 {
		return probeCommand(ctx, check, target)
	}

	ctx, cancel := context.WithTimeout(ctx, check.Timeout.Std())
	defer cancel()

	address := net.JoinHostPort(target.Host, strconv.Itoa(target.Ports[check.Port]))
	if check.Path == "" {
		return explain(probeTCP(ctx, address), check)
	}
	return explain(probeHTTP(ctx, "http://"+address+check.Path), check)
}

func probeTCP(ctx context.Context, address string) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	_ = connection.Close()
	return nil
}

func probeHTTP(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "twine-check")

	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()

	if response.StatusCode < 200 || response.StatusCode >= 400 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

func probeCommand(ctx context.Context, check structs.Check, target Target) error {
	command := make([]string, len(check.Command))
	for i, argument := range check.Command {
		command[i] = structs.ExpandPorts(argument, target.Ports)
	}

	code, output, err := target.Exec(ctx, command, check.Timeout.Std())
	if errors.Is(err, ErrNoVerdict) {
		return err
	}
	if err != nil || code == 0 {
		return explain(err, check)
	}

	output = strings.TrimSpace(output)
	if lastLine := output[strings.LastIndexByte(output, '\n')+1:]; lastLine != "" {
		return fmt.Errorf("exit code %d: %s", code, plain(lastLine))
	}
	return fmt.Errorf("exit code %d", code)
}

// explain leaves out the addresses, whose local port differs with each probe.
func explain(err error, check structs.Check) error {
	if err == nil {
		return nil
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("no answer within %s", check.Timeout.Std())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New(plain(err.Error()))
}

// plain bounds a task's text, and keeps it from steering a terminal.
func plain(text string) string {
	return peer.OneLine(fmt.Sprintf("%.*s", maxReasonRunes, text))
}
