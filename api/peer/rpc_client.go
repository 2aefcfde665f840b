package peer

import (
	"context"
	"time"

	"github.com/hashicorp/yamux"
)

// link is the connection to one server, from the start of its dial.
type link struct {
	host string
	drop context.CancelFunc

	// dialled is closed once session or err is set.
	dialled chan struct{}
	session *yamux.Session
	err     error
}

func (l *link) broken() bool {
	select {
	case <-l.dialled:
		return l.err != nil || l.session.IsClosed()
	default:
		return false
	}
}

func (r *RPC) call(ctx context.Context, id, name string, request any) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, noAnswer(id, ctx.Err())
	}

	link, err := r.linkTo(id)
	if err != nil {
		return nil, err
	}
	select {
	case <-link.dialled:
	case <-ctx.Done():
		return nil, noAnswer(link.host, ctx.Err())
	}
	if link.err != nil {
		return nil, link.err
	}

	header := callHeader{Method: name}
	if deadline, ok := ctx.Deadline(); ok {
		header.Timeout = max(time.Until(deadline), 1)
	}
	message, err := encodeMessage(header, request)
	if err != nil {
		return nil, err
	}

	// Opening or closing a stream to a hung server blocks, so the caller waits apart from it.
	type result struct {
		body []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		body, err := link.exchange(ctx, message)
		done <- result{body, err}
	}()

	select {
	case answer := <-done:
		return answer.body, answer.err
	case <-ctx.Done():
		return nil, noAnswer(link.host, ctx.Err())
	}
}

func (l *link) exchange(ctx context.Context, message []byte) ([]byte, error) {
	stream, err := l.session.OpenStream()
	if err != nil {
		// The session is hung or out of stream numbers, and a new one mends both.
		l.drop()
		return nil, noAnswer(l.host, err)
	}

	hangUp := func() { _ = stream.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	if _, err := stream.Write(message); err != nil {
		return nil, noAnswer(l.host, err)
	}

	var reply replyHeader
	body, err := readMessage(stream, &reply)
	if err != nil {
		return nil, noAnswer(l.host, err)
	}
	if reply.Error != nil {
		return nil, reply.Error
	}
	return body, nil
}

// linkTo returns the link that all callers of a server share. It does no I/O
// under the lock, so one bad server holds up no call to another.
func (r *RPC) linkTo(id string) (*link, error) {
	host, ok := r.config.Resolve(id)
	if !ok {
		return nil, unavailable("the address of server %s is not known yet", id)
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	if old := r.links[id]; old != nil {
		if old.host == host && !old.broken() {
			return old, nil
		}
		old.drop()
	}

	ctx, drop := context.WithCancel(r.open)
	fresh := &link{host: host, drop: drop, dialled: make(chan struct{})}
	r.links[id] = fresh

	go r.keep(ctx, id, fresh)
	return fresh, nil
}

// keep dials a link, and forgets it when it ends. The dial belongs to no one
// caller, so none of them can cancel it for the others.
func (r *RPC) keep(ctx context.Context, id string, l *link) {
	defer l.drop()

	conn, err := r.config.Dialer.Dial(ctx, l.host, ProtocolRPC, id)
	if err == nil {
		defer func() { _ = conn.Close() }()
		l.session, err = yamux.Client(conn.Raw(), multiplexing())
	}
	l.err = err
	close(l.dialled)

	if err == nil {
		select {
		case <-l.session.CloseChan():
		case <-ctx.Done():
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.links[id] == l {
		delete(r.links, id)
	}
}

func noAnswer(server string, cause error) error {
	return unavailable("server %s did not answer: %w", server, cause)
}
