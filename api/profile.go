package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

const profilesPath = "/v1/profiles"

func profilePath(name string) string { return profilesPath + "/" + url.PathEscape(name) }

// Profiles lists the host profiles, in one page.
func (c *Client) Profiles(ctx context.Context, options ReadOptions) ([]structs.ProfileSummary, Meta, error) {
	return get[[]structs.ProfileSummary](ctx, c, profilesPath, nil, options)
}

// ProfileStatus describes a host profile, with its rollout, switch times and history.
func (c *Client) ProfileStatus(ctx context.Context, name string, options ReadOptions) (structs.ProfileStatus, Meta, error) {
	return get[structs.ProfileStatus](ctx, c, profilePath(name), nil, options)
}

// ApplyProfiles creates or changes host profiles, all or none. One that has halted or is paused goes on, even if it is unchanged.
func (c *Client) ApplyProfiles(
	ctx context.Context, request structs.ApplyProfilesRequest, options WriteOptions,
) (structs.ApplyProfilesResponse, error) {
	return write[structs.ApplyProfilesResponse](ctx, c, http.MethodPost, profilesPath, request, options)
}

// RevertProfile rolls out the settings of an earlier version of a host profile.
func (c *Client) RevertProfile(
	ctx context.Context, name string, request structs.RevertProfileRequest, options WriteOptions,
) (structs.ProfileChange, error) {
	return write[structs.ProfileChange](ctx, c, http.MethodPost, profilePath(name)+"/revert", request, options)
}

// DeleteProfile removes a host profile that is not in use.
func (c *Client) DeleteProfile(ctx context.Context, name string, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodDelete, profilePath(name), nil, options)
}
