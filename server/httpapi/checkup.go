package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Checkups says what in the cluster needs attention.
type Checkups interface {
	Checkup() structs.Checkup
}

func (h *handler) checkupRoutes() []route {
	return []route{
		glance(route{
			name: "getCheckup", path: "/v1/operator/check", access: accessViewer,
			summary: "Say what in the cluster needs attention, and what to do",
			headers: staleHeaders,
		}, h.getCheckup),
		{
			name: "getPprof", method: http.MethodGet, path: "/v1/operator/pprof", access: accessAdmin,
			summary: "Give a profile of this server's process, for go tool pprof",
			query: []parameter{
				{name: "kind", description: "goroutine, which is the default, heap or cpu"},
				{name: "seconds", kind: kindNumber, least: 1, most: api.MaxCPUProfileSeconds, description: "How long to profile the cpu; 1 by default"},
			},
			mediaType: mediaBytes,
			serve:     h.getPprof,
		},
	}
}

// getCheckup waits for no leader. It marks its answer as stale if one is missing, so that a client tries for a server that is not cut off.
func (h *handler) getCheckup(c *call) (structs.Checkup, error) {
	checkup := h.Checkups.Checkup()

	var behind []string
	for _, group := range checkup.Groups {
		if group.Leader == "" {
			behind = append(behind, group.Name)
		}
	}
	c.markBehind(behind)
	return checkup, nil
}

// getPprof gives only pprof's own format, which has stacks and counts. The runtime's dump as text would show functions' arguments.
func (h *handler) getPprof(c *call) (err error) {
	var profile bytes.Buffer
	switch kind := cmp.Or(c.query.Get("kind"), "goroutine"); {
	case kind == "cpu":
		seconds, _ := strconv.Atoi(c.query.Get("seconds"))
		err = profileCPU(c.context(), &profile, time.Duration(max(1, seconds))*time.Second)
	case kind != "goroutine" && kind != "heap":
		err = refuse(structs.CodeInvalid, "kind", `query parameter "kind" must be goroutine, heap or cpu, not %q`, clip(kind))
	case c.query.Has("seconds"):
		err = refuse(structs.CodeInvalid, "seconds", `query parameter "seconds" is only for the kind cpu`)
	default:
		err = pprof.Lookup(kind).WriteTo(&profile, 0)
	}

	if err == nil {
		c.send(http.StatusOK, mediaBytes, profile.Bytes())
	}
	return err
}

func profileCPU(ctx context.Context, into *bytes.Buffer, length time.Duration) error {
	if pprof.StartCPUProfile(into) != nil {
		return structs.Errorf(structs.CodeConflict, "this server's cpu is being profiled already; try again in a few seconds")
	}
	defer pprof.StopCPUProfile()

	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err()
}
