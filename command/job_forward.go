package command

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// maxForwarded bounds the connections that one local port carries at once. More wait to be accepted.
const maxForwarded = 128

func jobForwardCommand() *cli.Command {
	return &cli.Command{
		Name:      "forward",
		Usage:     "Reach a task's ports from here, through the servers",
		ArgsUsage: "JOB [[LOCAL:]PORT...]",
		Description: describe(
			"A PORT is a name or a number, and may be left out if the task has only one. Without LOCAL, a\n"+
				"free port is taken. It goes on until Ctrl-C, and each connection goes to the task's newest run.",
			"twine job forward web 8080:http", "twine job forward db -index 1 5432:sql metrics"),
		Flags: []cli.Flag{
			oneIndexFlag("the first that runs"),
			&cli.StringFlag{Name: "bind", Value: "127.0.0.1", Usage: "Listen on this `IP`; whoever reaches it reaches the task"},
			jsonFlag(),
		},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			forwards, err := parseForwards(cmd)
			if err != nil {
				return err
			}
			return onJob(func(ctx context.Context, _ *cli.Command, client *api.Client, out *console, id structs.JobID) error {
				return (&forwarder{client: client, out: out, id: id}).run(ctx, forwards)
			})(ctx, cmd)
		},
	}
}

// forward is a local address that leads to a task's port.
type forward struct {
	Local netip.AddrPort `json:"local"`
	structs.SessionTarget

	query    structs.SessionQuery
	listener *net.TCPListener
}

func parseForwards(cmd *cli.Command) ([]*forward, error) {
	bind, err := netip.ParseAddr(cmd.String("bind"))
	if err != nil {
		return nil, usageErrorf("-bind must be an IP address, not %.64q", cmd.String("bind"))
	}
	if cmd.NArg() == 1 {
		return []*forward{{Local: netip.AddrPortFrom(bind, 0), query: structs.SessionQuery{Index: ifGiven[int](cmd, "index")}}}, nil
	}

	var forwards []*forward
	for _, text := range cmd.Args().Tail() {
		local, port, paired := strings.Cut(text, ":")
		if !paired {
			local, port = "0", text
		}
		number, err := strconv.ParseUint(local, 10, 16)
		if err != nil || port == "" || strings.Contains(port, ":") {
			return nil, usageErrorf("%.64q is not PORT or LOCAL:PORT, such as http or 8080:http", text)
		}
		query := structs.SessionQuery{Index: ifGiven[int](cmd, "index"), Port: port}
		forwards = append(forwards, &forward{Local: netip.AddrPortFrom(bind, uint16(number)), query: query})
	}
	return forwards, nil
}

type forwarder struct {
	client *api.Client
	out    *console
	id     structs.JobID

	running sync.WaitGroup
	// fail ends the command, for what no later connection could get past.
	fail context.CancelCauseFunc
}

func (f *forwarder) run(ctx context.Context, forwards []*forward) (err error) {
	interrupted, stop := untilInterrupted(ctx)
	defer stop()
	ctx, f.fail = context.WithCancelCause(interrupted)
	defer f.fail(nil)

	for _, one := range forwards {
		if err := f.listen(ctx, one); err != nil {
			return err
		}
	}
	for _, one := range forwards {
		f.out.say("Forwarding %s to port %d of task %d of %s, on %s.", one.Local, one.Port, one.Index, f.id, one.Machine)
	}
	if f.out.json {
		if err := f.out.printJSON(forwards); err != nil {
			return err
		}
	}

	for _, one := range forwards {
		f.running.Go(func() { f.accept(ctx, one) })
	}
	if f.running.Wait(); interrupted.Err() != nil {
		return nil // Ctrl-C is how it ends.
	}
	return context.Cause(ctx)
}

func (f *forwarder) listen(ctx context.Context, one *forward) (err error) {
	if one.SessionTarget, err = f.client.FindPort(ctx, f.id, one.query); err != nil {
		return err
	}
	if one.listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(one.Local)); err != nil {
		return fmt.Errorf("%w; choose another local port, or leave it out for a free one", err)
	}

	context.AfterFunc(ctx, func() { _ = one.listener.Close() })
	bound, _ := one.listener.Addr().(*net.TCPAddr)
	one.Local = netip.AddrPortFrom(one.Local.Addr(), bound.AddrPort().Port())
	return nil
}

func (f *forwarder) accept(ctx context.Context, one *forward) {
	slots := make(chan struct{}, maxForwarded)
	for {
		slots <- struct{}{}
		conn, err := one.listener.AcceptTCP()
		if err != nil {
			f.fail(err)
			return
		}

		f.running.Go(func() {
			defer func() { <-slots }()
			f.serve(ctx, conn, one.query)
		})
	}
}

func (f *forwarder) serve(ctx context.Context, conn *net.TCPConn, query structs.SessionQuery) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	err := f.carry(ctx, conn, query)
	if err == nil {
		return
	}

	// A reset keeps an answer that was cut short from passing for a whole one.
	_ = conn.SetLinger(0)
	if refusal, remote := errors.AsType[*structs.Error](err); remote && refusal.Code == structs.CodeUnauthenticated {
		f.fail(err)
	} else if remote {
		f.out.warn("%v", err)
	}
}

func (f *forwarder) carry(ctx context.Context, conn *net.TCPConn, query structs.SessionQuery) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	session, err := f.client.ForwardToTask(ctx, f.id, query)
	if err != nil {
		return err
	}

	go func() {
		if feed(session, conn) != nil {
			cancel()
		}
	}()
	_, err = session.Wait(conn, conn)
	return err
}
