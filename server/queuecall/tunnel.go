package queuecall

import (
	"context"
	"errors"
	"net"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// openTunnel returns a connection to the target. It outlasts ctx, and ends when either side closes it.
func openTunnel(ctx context.Context, agents Agents, to Target) (net.Conn, error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	conn, err := agents.Call(life, to.Machine, peer.Call{Session: &peer.SessionCall{Run: to.Run, Port: to.Port}})
	link := peer.SessionLink{Conn: conn}
	if err == nil {
		err = awaitStart(link)
	}
	if err != nil {
		end()
		return nil, err
	}

	near, far := net.Pipe()
	context.AfterFunc(life, func() { _ = far.Close() })
	go func() {
		defer end()
		sendInput(link, far)
	}()
	go func() {
		defer end()
		receiveOutput(link, far)
	}()
	return near, nil
}

func awaitStart(link structs.SessionLink) error {
	for {
		switch message, err := link.Receive(); {
		case err != nil:
			return errors.New("its agent has ended the connection")
		case message.Error != nil:
			return message.Error
		case message.Started != nil:
			return nil
		}
	}
}

func sendInput(link structs.SessionLink, from net.Conn) {
	buffer := make([]byte, structs.MaxSessionData)
	for {
		count, err := from.Read(buffer)
		if err != nil || link.Send(structs.SessionMessage{Input: buffer[:count]}) != nil {
			return
		}
	}
}

func receiveOutput(link structs.SessionLink, to net.Conn) {
	for {
		message, err := link.Receive()
		if err == nil && len(message.Output) > 0 {
			_, err = to.Write(message.Output)
		}
		if err != nil || message.EOF || message.IsLast() {
			return
		}
	}
}
