package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// Volumes returns one page of the volumes that match.
func (c *Client) Volumes(ctx context.Context, filter structs.VolumeQuery, options ReadOptions) ([]structs.VolumeStatus, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", filter.Entitlement)
	setText(query, "job", filter.Job)
	setText(query, "machine", filter.Machine)
	return get[[]structs.VolumeStatus](ctx, c, "/v1/volumes", query, options)
}

// AllVolumes returns every page of Volumes.
func (c *Client) AllVolumes(ctx context.Context, filter structs.VolumeQuery) ([]structs.VolumeStatus, error) {
	return allPages(func(options ReadOptions) ([]structs.VolumeStatus, Meta, error) {
		return c.Volumes(ctx, filter, options)
	})
}

// DeleteVolumes begins to delete volumes of a job, with their data. Each is listed until its agent has removed it.
func (c *Client) DeleteVolumes(
	ctx context.Context, job structs.JobID, request structs.DeleteVolumesRequest, options WriteOptions,
) (structs.DeleteVolumesResponse, error) {
	path := "/v1/volumes/" + url.PathEscape(cmp.Or(job.Entitlement, structs.DefaultEntitlement)) + "/" + url.PathEscape(job.Name) + "/delete"
	return write[structs.DeleteVolumesResponse](ctx, c, http.MethodPost, path, request, options)
}
