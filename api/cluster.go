package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// Health returns the health of the first server that answers.
func (c *Client) Health(ctx context.Context) (structs.Health, error) {
	health, _, err := call[structs.Health](ctx, c, request{method: http.MethodGet, path: "/v1/health", anyStatus: true})
	return health, err
}

// Identity describes the client's own token.
func (c *Client) Identity(ctx context.Context) (structs.Identity, error) {
	identity, _, err := get[structs.Identity](ctx, c, "/v1/identity", nil, ReadOptions{})
	return identity, err
}

// Cluster describes the cluster, and the server that answers.
func (c *Client) Cluster(ctx context.Context, options ReadOptions) (structs.Cluster, Meta, error) {
	return get[structs.Cluster](ctx, c, "/v1/cluster", nil, options)
}

// Servers lists the servers, in one page.
func (c *Client) Servers(ctx context.Context, options ReadOptions) ([]structs.Server, Meta, error) {
	return get[[]structs.Server](ctx, c, "/v1/servers", nil, options)
}

// RemoveServer takes a server out of the cluster.
func (c *Client) RemoveServer(ctx context.Context, name string, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodDelete, "/v1/servers/"+url.PathEscape(name), nil, options)
}

// ResumeCluster lets the tasks of machines that vanished together be replaced.
func (c *Client) ResumeCluster(
	ctx context.Context, request structs.ResumeClusterRequest, options WriteOptions,
) (structs.ResumeClusterResponse, error) {
	return write[structs.ResumeClusterResponse](ctx, c, http.MethodPost, "/v1/operator/resume", request, options)
}
