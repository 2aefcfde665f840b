package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Volumes lists and deletes volumes. Its requests are valid.
type Volumes interface {
	ListVolumes(query structs.VolumeQuery, page paging.Page) (volumes []structs.VolumeStatus, next string, err error)
	WatchVolumes(ctx context.Context) <-chan struct{}
	DeleteVolumes(
		ctx context.Context, key string, job structs.JobID, request structs.DeleteVolumesRequest,
	) (structs.DeleteVolumesResponse, error)
}

func (h *handler) volumeRoutes() []route {
	return []route{
		read(paged(route{
			name: "listVolumes", path: "/v1/volumes", access: accessViewer, scoped: true,
			summary: "List the volumes, also those of jobs that were deleted",
			query: []parameter{
				{name: "entitlement", description: "Only the volumes of this entitlement"},
				{name: "job", description: "Only those of the jobs with this name"},
				{name: "machine", description: "Only those on this machine"},
			},
		}), func(ctx context.Context, _ *call) <-chan struct{} { return h.Volumes.WatchVolumes(ctx) }, h.listVolumes),
		write(route{
			name: "deleteVolumes", method: http.MethodPost, path: "/v1/volumes/{entitlement}/{name}/delete", access: accessOperator,
			summary: "Delete volumes of a job, with their data",
		}, h.deleteVolumes),
	}
}

func (h *handler) listVolumes(c *call) (volumes []structs.VolumeStatus, err error) {
	query := structs.VolumeQuery{Entitlement: c.query.Get("entitlement"), Job: c.query.Get("job"), Machine: c.query.Get("machine")}
	volumes, c.next, err = h.Volumes.ListVolumes(query, c.page)
	return volumes, err
}

func (h *handler) deleteVolumes(
	ctx context.Context, c *call, key string, request structs.DeleteVolumesRequest,
) (structs.DeleteVolumesResponse, error) {
	id, err := c.jobID()
	if err := cmp.Or(err, request.Validate()); err != nil {
		return structs.DeleteVolumesResponse{}, err
	}
	request.Indexes = distinct(request.Indexes)
	if len(request.Name) > structs.MaxNameLength || len(request.Machine) > structs.MaxMemberNameLength {
		return structs.DeleteVolumesResponse{}, refuse(structs.CodeInvalid, "name", "no volume or machine has so long a name")
	}
	return h.Volumes.DeleteVolumes(ctx, key, id, request)
}
