package check

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func reason(failure error) string {
	if failure == nil {
		return "passed"
	}
	return failure.Error()
}

func TestNetworkProbes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !r.Close:
			w.WriteHeader(http.StatusTeapot)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/broken", http.StatusFound)
		case r.URL.Path == "/broken":
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/hung":
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	closed := httptest.NewServer(nil)
	closed.Close()

	address := server.Listener.Addr().(*net.TCPAddr)
	target := Target{Host: address.IP.String(), Ports: map[string]int{
		"open": address.Port, "closed": closed.Listener.Addr().(*net.TCPAddr).Port,
	}}

	for _, test := range []struct {
		port, path string
		timeout    time.Duration
		want       string
	}{
		{"open", "", time.Minute, "passed"},
		{"closed", "", time.Minute, "connection refused"},
		{"open", "/?deep=1", time.Minute, "passed"},
		{"open", "/moved", time.Minute, "passed"},
		{"open", "/broken", time.Minute, "status 503"},
		{"open", "/hung", 20 * time.Millisecond, "no answer within 20ms"},
		{"closed", "/", time.Minute, "connection refused"},
	} {
		check := structs.Check{Port: test.port, Path: test.path, Timeout: structs.Duration(test.timeout)}
		if got := reason(probe(t.Context(), check, target)); got != test.want {
			t.Errorf("%s %s: %q, want %q", test.port, test.path, got, test.want)
		}
	}
}

func TestWatchReportsFailuresAndOnlyTheFirstOfSeveralPasses(t *testing.T) {
	script := []struct {
		code   int
		output string
		err    error
	}{
		{code: 1, output: "first\nnot \x1b[31mready\n"},
		{err: fmt.Errorf("%w: no supervisor", ErrNoVerdict)},
		{}, {}, {},
		{code: 2, output: strings.Repeat("é", 5000)},
		{err: context.DeadlineExceeded},
		{code: 3},
		{},
	}

	ctx, cancel := context.WithCancel(t.Context())
	target := Target{}
	target.Exec = func(_ context.Context, command []string, _ time.Duration) (int, string, error) {
		if !slices.Equal(command, []string{"ready", "-p5432"}) {
			t.Errorf("command = %q", command)
		}
		if len(script) == 0 {
			cancel()
			return 0, "", ctx.Err()
		}
		next := script[0]
		script = script[1:]
		return next.code, next.output, next.err
	}

	var got []string
	check := structs.Check{Command: []string{"ready", "-p5432"}, Timeout: structs.Duration(time.Second)}
	Watch(ctx, check, target, func(failure error) { got = append(got, reason(failure)) })

	want := []string{
		"exit code 1: not  [31mready", "passed", "exit code 2: " + strings.Repeat("é", maxReasonRunes),
		"no answer within 1s", "exit code 3", "passed",
	}
	if !slices.Equal(got, want) {
		t.Errorf("reports = %q, want %q", got, want)
	}
}

func TestAYoungRunIsProbedOftenUntilItPasses(t *testing.T) {
	const interval = 5 * time.Second
	for _, test := range []struct {
		age       time.Duration
		hasPassed bool
		want      time.Duration
	}{
		{0, false, firstDelay},
		{2 * time.Second, false, 500 * time.Millisecond},
		{time.Hour, false, interval},
		{0, true, interval},
	} {
		if got := delay(interval, test.age, test.hasPassed); got != test.want {
			t.Errorf("%+v: delay = %s", test, got)
		}
	}
}
