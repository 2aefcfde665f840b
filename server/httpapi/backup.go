package httpapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/twine/twine/structs"
)

// Backups takes snapshots, and resumes a cluster that was restored from one.
type Backups interface {
	// TakeSnapshot captures the cluster, and returns the function that writes it out.
	TakeSnapshot(ctx context.Context) (func(io.Writer) error, error)
	// Held is called for every response, so it must be cheap.
	Held() bool
	Recovery(ctx context.Context) (structs.Recovery, error)
	FinishRecovery(ctx context.Context, plan string) error
}

func (h *handler) backupRoutes() []route {
	return []route{
		{
			name: "saveSnapshot", method: http.MethodGet, path: "/v1/operator/snapshot", access: accessAdmin,
			summary:   "Give a snapshot of the whole cluster, with its keys",
			mediaType: mediaBytes,
			serve:     h.saveSnapshot,
		},
		glance(route{
			name: "getRecovery", path: "/v1/operator/recovery", access: accessAdmin,
			summary: "Say what the agents of a restored cluster have, and what resuming it would do",
		}, h.getRecovery),
		write(route{
			name: "finishRecovery", method: http.MethodPost, path: "/v1/operator/recovery/finish", access: accessAdmin,
			summary: "Resume a restored cluster, by a plan that the caller has seen",
		}, h.finishRecovery),
	}
}

func (h *handler) saveSnapshot(c *call) error {
	release, err := c.hold()
	if err != nil {
		return err
	}
	defer release()

	writeOut, err := h.Backups.TakeSnapshot(c.context())
	if err != nil {
		return err
	}

	// One that breaks off lacks its checksum, which is how the client knows.
	c.sendHeader(http.StatusOK, mediaBytes)
	_ = writeOut(download{c})
	return nil
}

// download writes a body of any length, for as long as the client reads and its token is good.
type download struct{ call *call }

func (d download) Write(data []byte) (int, error) {
	if err := d.call.context().Err(); err != nil {
		return 0, err
	}
	_ = d.call.control.SetWriteDeadline(time.Now().Add(sendTimeout))
	return d.call.writer.Write(data)
}

func (h *handler) getRecovery(c *call) (structs.Recovery, error) {
	return h.Backups.Recovery(c.context())
}

func (h *handler) finishRecovery(ctx context.Context, _ *call, _ string, request structs.FinishRecoveryRequest) (empty, error) {
	return empty{}, h.Backups.FinishRecovery(ctx, request.Plan)
}
