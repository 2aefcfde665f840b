package wire

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"sync"
	"time"
)

const (
	keepAliveInterval = 2 * time.Second
	// Silence is how long a link lasts with nothing from the other end.
	Silence = 10 * time.Second
	// maxMessageBytes is above the JSON of the largest item.
	maxMessageBytes = 1 << 20
)

// Link is a connection on which lines of JSON are sent as Out and received as In.
type Link[Out, In any] struct {
	conn  net.Conn
	lines *bufio.Scanner

	mutex  sync.Mutex
	outbox []Out
	posted chan struct{}
	closed chan struct{}
	close  func()
}

// NewLink takes charge of a connection, until Close.
func NewLink[Out, In any](conn net.Conn) *Link[Out, In] {
	l := &Link[Out, In]{conn: conn, lines: bufio.NewScanner(patientReader{conn}), posted: make(chan struct{}, 1), closed: make(chan struct{})}
	l.lines.Buffer(nil, maxMessageBytes)
	l.close = sync.OnceFunc(func() { close(l.closed) })

	go func() {
		defer func() { _ = conn.Close() }()
		l.write()
	}()
	return l
}

// Send never waits. Messages that are sent while the last write goes on share the next. Their senders bound their number.
func (l *Link[Out, In]) Send(message Out) {
	l.mutex.Lock()
	l.outbox = append(l.outbox, message)
	l.mutex.Unlock()

	select {
	case l.posted <- struct{}{}:
	default:
	}
}

// Receive returns the next message. After an error the link is of no use.
func (l *Link[Out, In]) Receive() (message In, err error) {
	if !l.lines.Scan() {
		return message, cmp.Or(l.lines.Err(), io.EOF)
	}
	err = json.Unmarshal(l.lines.Bytes(), &message)
	return message, err
}

// Close does not wait, and may be called again.
func (l *Link[Out, In]) Close() { l.close() }

func (l *Link[Out, In]) write() {
	buffered := bufio.NewWriterSize(l.conn, 16<<10)
	encoder := json.NewEncoder(buffered)
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()

	for {
		select {
		case <-l.closed:
			return
		case <-ticker.C:
			l.Send(*new(Out))
			continue
		case <-l.posted:
		}

		l.mutex.Lock()
		messages := l.outbox
		l.outbox = nil
		l.mutex.Unlock()

		for i := range messages {
			_ = l.conn.SetWriteDeadline(time.Now().Add(Silence))
			_ = encoder.Encode(&messages[i]) // Flush has the error.
		}
		if buffered.Flush() != nil {
			return
		}
	}
}

type patientReader struct{ conn net.Conn }

func (r patientReader) Read(into []byte) (int, error) {
	_ = r.conn.SetReadDeadline(time.Now().Add(Silence))
	return r.conn.Read(into)
}
