package supervisor

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/structs"
)

const (
	// maxSlowRequests bounds one agent's commands and removals that are under way.
	maxSlowRequests = 4096
	// farewellPatience is how long an agent that does not read may delay the exit.
	farewellPatience = 5 * time.Second
)

// agent is the supervisor's end of one connection.
type agent struct {
	server    *server
	conn      net.Conn
	ephemeral bool
	// news merges changes, so an agent that does not read holds up no run.
	news *updateQueue

	writeMu sync.Mutex
	writer  *bufio.Writer

	mu   sync.Mutex
	slow map[uint64]context.CancelFunc
}

func (s *server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(s.timings.tick)
			continue
		}
		go s.serve(conn)
	}
}

func (s *server) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()

	reader := newMessageReader(conn)
	var first request
	err := reader.read(&first)
	if err == nil && first.Visit != nil {
		s.serveVisit(&visitLink{conn: conn, reader: reader}, *first.Visit)
	}
	if err != nil || first.Hello == nil {
		return
	}
	a := &agent{
		server: s, conn: conn, ephemeral: first.Hello.Ephemeral, news: newUpdateQueue(),
		writer: bufio.NewWriter(conn), slow: map[uint64]context.CancelFunc{},
	}
	if !s.attach(a) {
		return
	}
	s.ephemeral.Store(a.ephemeral)
	a.send(&message{Hello: &supervisorHello{Version: protocolVersion, Info: s.info}})
	a.converse(reader)

	s.mu.Lock()
	delete(s.agents, a)
	s.mu.Unlock()
	if a.ephemeral {
		s.shutdownUnasked("its agent has gone")
		mailbox.Ring(s.exit)
	}
}

func (s *server) attach(a *agent) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.closing {
		return false
	}
	s.agents[a] = struct{}{}
	for key, r := range s.runs {
		if r.published != nil {
			a.news.change(key, r.published)
		}
	}
	return true
}

func (a *agent) converse(reader messageReader) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	go func() {
		for {
			select {
			case <-a.news.wake:
				a.send(nil)
			case <-ctx.Done():
				return
			}
		}
	}()

	for {
		var req request
		err := reader.read(&req)
		if errors.Is(err, errUndecodable) && req.ID != 0 {
			a.answer(reply{ID: req.ID}, structs.Errorf(structs.CodeInvalid, "%v", err))
			continue
		}
		if err != nil {
			return
		}
		a.handle(ctx, req)
	}
}

// handle does the quick requests in order, and the others on the side.
func (a *agent) handle(ctx context.Context, req request) {
	s, answer := a.server, reply{ID: req.ID}

	switch {
	case req.Start != nil:
		a.answer(answer, s.start(*req.Start))
	case req.Stop != nil:
		a.answer(answer, s.stop(*req.Stop))
	case req.Extend != nil:
		a.answer(answer, s.extend(*req.Extend))
	case req.Forget != nil:
		a.answer(answer, s.forget(*req.Forget))
	case req.RemovePlacement != nil:
		a.onTheSide(ctx, req.ID, func(context.Context) { a.answer(answer, s.removePlacement(*req.RemovePlacement)) })
	case req.Exec != nil:
		a.onTheSide(ctx, req.ID, func(ctx context.Context) {
			result, err := s.exec(ctx, *req.Exec)
			a.answer(reply{ID: req.ID, Exec: result}, err)
		})
	case req.Files != nil:
		// Once begun it is seen through, or a file could stay that has not been validated.
		a.onTheSide(ctx, req.ID, func(ctx context.Context) {
			state, err := s.updateFiles(context.WithoutCancel(ctx), *req.Files)
			a.answer(reply{ID: req.ID, Files: &state}, err)
		})
	case req.Sample != nil:
		a.onTheSide(ctx, req.ID, func(context.Context) { a.answer(reply{ID: req.ID, Samples: s.sample(req.Sample, req.Thorough)}, nil) })
	case req.Cap != nil:
		a.answer(answer, s.capCPU(req.Cap))
	case req.Suspend != nil:
		a.onTheSide(ctx, req.ID, func(context.Context) { a.answer(answer, s.suspend(*req.Suspend)) })
	case req.Shutdown:
		go func() {
			err := s.shutdownOnce()
			_ = a.conn.SetWriteDeadline(time.Now().Add(farewellPatience))
			a.answer(reply{ID: req.ID, Last: true}, err)
			mailbox.Ring(s.exit)
		}()
	case req.Cancel != 0:
		a.cancel(req.Cancel)
	default:
		a.answer(answer, structs.Errorf(structs.CodeInvalid,
			"the supervisor is too old for this request; end process %d, and the agent starts a new one", s.info.PID))
	}
}

func (a *agent) onTheSide(ctx context.Context, id uint64, work func(context.Context)) {
	a.mu.Lock()
	full := len(a.slow) >= maxSlowRequests
	if !full {
		ctx, a.slow[id] = context.WithCancel(ctx)
	}
	a.mu.Unlock()

	if full {
		a.answer(reply{ID: id}, structs.Errorf(structs.CodeUnavailable,
			"the supervisor already has its limit of %d requests under way", maxSlowRequests))
		return
	}
	go func() {
		defer a.cancel(id)
		work(ctx)
	}()
}

func (a *agent) cancel(id uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()

	if cancel, ok := a.slow[id]; ok {
		delete(a.slow, id)
		cancel()
	}
}

func (a *agent) answer(answer reply, err error) {
	answer.Error = structs.AsError(err)
	a.send(&message{Reply: &answer})
}

// send writes the news, and then last unless it is nil.
func (a *agent) send(last *message) {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()

	var err error
	put := func(next *message) {
		if err == nil {
			err = writeMessage(a.writer, next)
		}
	}

	news, _ := a.news.take()
	for i := range news.Runs {
		put(&message{State: &news.Runs[i]})
	}
	for i := range news.Forgotten {
		put(&message{Forgotten: &news.Forgotten[i]})
	}
	if last != nil {
		put(last)
	}

	if err != nil || a.writer.Flush() != nil {
		_ = a.conn.Close()
	}
}
