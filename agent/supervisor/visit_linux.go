package supervisor

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/twine/twine/structs"
)

// visitKeepAlive is how often a visit shows that it is alive. While its input is not
// being read, the failure of such a message is also how each hop learns that the caller has gone.
const visitKeepAlive = time.Second

// visitor is the supervisor's end of a Visit.
type visitor struct {
	*visitLink

	run *run
	// leave ends the visit, for a caller that has gone.
	leave context.CancelFunc
}

func (s *server) serveVisit(link *visitLink, visit Visit) {
	r, err := s.find(visit.Key)
	if err != nil {
		err = structs.Errorf(structs.CodeConflict, "%s is not running", visit.Key)
	} else {
		err = r.host(link, visit)
	}

	if err != nil {
		_ = link.Send(structs.SessionMessage{Error: structs.AsError(err)})
	}
}

func (r *run) host(link *visitLink, visit Visit) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	v := &visitor{visitLink: link, run: r, leave: cancel}
	go v.keepAlive(ctx)

	if visit.Exec != nil {
		return v.exec(ctx, visit.Exec)
	}
	return v.connect(ctx, visit.Port)
}

func (v *visitor) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(visitKeepAlive)
	defer ticker.Stop()

	for v.Send(structs.SessionMessage{}) == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
	v.leave()
}

func (v *visitor) sendStarted() {
	_ = v.Send(structs.SessionMessage{Started: &structs.SessionTarget{Index: v.run.key.Task.Index, Run: v.run.key.Run}})
}

// listen hands on the caller's messages until it has gone.
func (v *visitor) listen(handle func(structs.SessionMessage)) {
	defer v.leave()
	for {
		message, err := v.Receive()
		if err != nil {
			return
		}
		handle(message)
	}
}

// pass sends what a reader has, as output or as standard error. Its error is the reader's or the link's, and nil at the end.
func (v *visitor) pass(from io.Reader, stderr bool) error {
	buffer := make([]byte, structs.MaxSessionData)
	for {
		count, err := from.Read(buffer)
		if count > 0 {
			message := structs.SessionMessage{Output: buffer[:count]}
			if stderr {
				message = structs.SessionMessage{Stderr: buffer[:count]}
			}
			if err := v.Send(message); err != nil {
				return err
			}
		}

		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (v *visitor) notRunning() error {
	return structs.Errorf(structs.CodeConflict, "%s is not running", v.run.key)
}
