package wire

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
)

func TestOnlyThoseWithTheSameKeyMeet(t *testing.T) {
	right, wrong := strings.Repeat("a", minKeyBytes), strings.Repeat("b", minKeyBytes)
	for _, c := range []struct {
		key string
		// trusting is a worker that does not check the dispatcher.
		trusting bool
	}{{right, false}, {wrong, false}, {wrong, true}} {
		ofDispatcher, _ := TLS(right)
		ofWorker, err := TLS(c.key)
		if err != nil {
			t.Fatal(err)
		}
		ofWorker.InsecureSkipVerify = c.trusting

		near, far := connect(t)
		worker, dispatcher := NewLink[Report, Order](tls.Client(near, ofWorker)), NewLink[Order, Report](tls.Server(far, ofDispatcher))
		worker.Send(Report{Sequence: 7})
		go func() { _, _ = worker.Receive() }()

		if report, err := dispatcher.Receive(); (err == nil && report.Sequence == 7) != (c.key == right) {
			t.Errorf("%+v: got %+v, %v", c, report, err)
		}
		worker.Close()
		dispatcher.Close()
	}

	if _, err := TLS("short"); err == nil {
		t.Error("a short key is taken")
	}
}

func connect(t *testing.T) (near, far net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	if near, err = net.Dial("tcp", listener.Addr().String()); err == nil {
		far, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	return near, far
}
