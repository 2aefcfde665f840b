package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Moves rolls jobs between entitlements.
type Moves interface {
	// MoveJob gets a request whose entitlement has a valid name.
	MoveJob(ctx context.Context, key string, by structs.Identity, id structs.JobID, request structs.MoveJobRequest) (structs.JobChange, error)
}

func (h *handler) moveRoutes() []route {
	return []route{write(route{
		name: "moveJob", method: http.MethodPost, path: jobPath + "/move", access: accessDeployer,
		summary: "Roll a job into another entitlement",
	}, h.moveJob)}
}

func (h *handler) moveJob(ctx context.Context, c *call, key string, request structs.MoveJobRequest) (structs.JobChange, error) {
	id, err := c.jobID()
	if err := cmp.Or(err, c.reach(request.To)); err != nil {
		return structs.JobChange{}, err
	}
	if request.To == "" {
		return structs.JobChange{}, refuse(structs.CodeInvalid, "to", `to is missing; send {"to": "ENTITLEMENT"}`)
	}
	if err := structs.ValidateName("entitlement", request.To); err != nil {
		return structs.JobChange{}, refuse(structs.CodeInvalid, "to", "%v", err)
	}
	return h.Moves.MoveJob(ctx, key, c.identity, id, request)
}
