package httpapi

import (
	"context"
	"fmt"
	"net/http"

	"github.com/twine/twine/structs"
)

// Profiles reads and changes host profiles.
type Profiles interface {
	ListProfiles() []structs.ProfileSummary
	ProfileStatus(name string) (structs.ProfileStatus, error)
	WatchProfiles(ctx context.Context) <-chan struct{}

	// ApplyProfiles gets profiles that are distinct and valid, with their defaults filled in.
	ApplyProfiles(ctx context.Context, key string, request structs.ApplyProfilesRequest) ([]structs.ProfileChange, error)
	RevertProfile(ctx context.Context, key, name string, request structs.RevertProfileRequest) (structs.ProfileChange, error)
	DeleteProfile(ctx context.Context, key, name string) error
}

const (
	profilesPath = "/v1/profiles"
	profilePath  = profilesPath + "/{name}"
)

func (h *handler) profileRoutes() []route {
	return []route{
		read(route{
			name: "listProfiles", path: profilesPath, access: accessViewer, summary: "List the host profiles",
		}, h.watchProfiles, h.listProfiles),
		write(route{
			name: "applyProfiles", method: http.MethodPost, path: profilesPath, access: accessAdmin,
			summary: "Create or change host profiles together, or resume ones that have halted",
		}, h.applyProfiles),
		read(route{
			name: "getProfileStatus", path: profilePath, access: accessViewer,
			summary: "Describe a host profile, with its rollout, switch times and history",
		}, h.watchProfiles, h.getProfileStatus),
		write(route{
			name: "revertProfile", method: http.MethodPost, path: profilePath + "/revert", access: accessAdmin,
			summary: "Roll out the settings of an earlier version of a host profile",
		}, h.revertProfile),
		write(route{
			name: "deleteProfile", method: http.MethodDelete, path: profilePath, access: accessAdmin,
			summary: "Remove a host profile that is not in use",
		}, h.deleteProfile),
	}
}

func (h *handler) watchProfiles(ctx context.Context, _ *call) <-chan struct{} {
	return h.Profiles.WatchProfiles(ctx)
}

func (h *handler) listProfiles(*call) ([]structs.ProfileSummary, error) {
	return h.Profiles.ListProfiles(), nil
}

func (h *handler) getProfileStatus(c *call) (structs.ProfileStatus, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("profile", name); err != nil {
		return structs.ProfileStatus{}, err
	}
	return h.Profiles.ProfileStatus(name)
}

func (h *handler) applyProfiles(
	ctx context.Context, _ *call, key string, request structs.ApplyProfilesRequest,
) (response structs.ApplyProfilesResponse, err error) {
	if count := len(request.Profiles); count == 0 || count > structs.MaxProfiles {
		return response, refuse(structs.CodeInvalid, "profiles", "the request has %d profiles; it must have from 1 to %d",
			count, structs.MaxProfiles)
	}

	seen := map[string]bool{}
	for i, profile := range request.Profiles {
		profile = profile.WithDefaults()
		problem := profile.Validate()
		if seen[profile.Name] {
			problem = &structs.Error{Code: structs.CodeInvalid, Message: "the request has it twice", Field: "name"}
		}
		if problem != nil {
			cause := structs.AsError(problem)
			refusal := structs.Errorf(cause.Code, "profile %.63q: %s", profile.Name, cause.Message)
			refusal.Field = fmt.Sprintf("profiles[%d].%s", i, cause.Field)
			return response, refusal
		}
		request.Profiles[i], seen[profile.Name] = profile, true
	}
	response.Profiles, err = h.Profiles.ApplyProfiles(ctx, key, request)
	return response, err
}

func (h *handler) revertProfile(
	ctx context.Context, c *call, key string, request structs.RevertProfileRequest,
) (structs.ProfileChange, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("profile", name); err != nil {
		return structs.ProfileChange{}, err
	}
	return h.Profiles.RevertProfile(ctx, key, name, request)
}

func (h *handler) deleteProfile(ctx context.Context, c *call, key string, _ empty) (empty, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("profile", name); err != nil {
		return empty{}, err
	}
	return empty{}, h.Profiles.DeleteProfile(ctx, key, name)
}
