package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// describeRequest says what the audit log keeps of a body. It keeps nothing of a type that is not
// listed, so a new route leaks no secret by default.
func describeRequest(body any) (targets []string, detail string) {
	switch r := body.(type) {
	case structs.SubmitJobsRequest:
		return each(r.Jobs, func(job structs.Job) string {
			return cmp.Or(job.Entitlement, structs.DefaultEntitlement) + "/" + job.Name
		}), ""
	case structs.ApplyEntitlementsRequest:
		types := each(r.MachineTypes, func(t structs.MachineType) string { return t.Name })
		return append(each(r.Entitlements, func(e structs.Entitlement) string { return e.Name }), types...), dryRun(r.DryRun)
	case structs.ApplyProfilesRequest:
		return each(r.Profiles, func(p structs.Profile) string { return p.Name }), dryRun(r.DryRun)
	case structs.ApplyPowerRequest:
		return slices.Concat(each(r.Domains, func(d structs.PowerDomain) string { return d.Path }), r.Remove), dryRun(r.DryRun)
	case structs.ResumeClusterRequest:
		return nil, dryRun(r.DryRun)
	case structs.OIDC:
		return nil, asJSON(struct {
			Issuer string             `json:"issuer"`
			Rules  []structs.OIDCRule `json:"rules"`
		}{onlyIfValid(r.Issuer), r.Rules})

	case structs.CommitPlacementsRequest:
		return nil, fmt.Sprintf("fence %d; placements: %d", r.Fence, len(r.Placements))
	case structs.RegisterSchedulerRequest, structs.RenewSchedulerRequest, structs.ResignSchedulerRequest:
	case structs.UndrainMachinesRequest:
		targets = r.Names
	case structs.RemoveMachinesRequest:
		targets = r.Names
	case structs.CordonMachinesRequest:
		targets = r.Names
	case structs.DrainMachinesRequest:
		targets = r.Names
	case structs.ScheduleMaintenanceRequest:
		targets = r.Names
	case structs.CreateShardRequest:
		targets = []string{r.Name}
	case structs.CreateTokenRequest:
		targets = []string{r.Name}
	case structs.RevokeTokensRequest:
		targets = []string{cmp.Or(r.Name, r.User)}
	case structs.ScaleJobRequest, structs.RestartJobRequest, structs.RevertJobRequest, structs.PromoteJobRequest, structs.MoveJobRequest,
		structs.ForceJobRequest, structs.DeleteVolumesRequest, structs.MigrateEntitlementRequest, structs.RevertProfileRequest,
		structs.PostMetricRequest,
		structs.RotateKeyRequest, structs.RetireKeysRequest, structs.FinalizeUpgradeRequest, structs.FinishRecoveryRequest:
	default:
		return nil, ""
	}
	return targets, asJSON(body)
}

// describeSession leaves out a command's arguments, among which people type passwords.
func describeSession(target structs.SessionTarget, exec *structs.ExecRequest) string {
	place := fmt.Sprintf("task %d, run %s, on %s", target.Index, target.Run, target.Machine)
	if exec == nil {
		return fmt.Sprintf("port %d of %s", target.Port, place)
	}
	if exec.Sidecar != "" {
		place = fmt.Sprintf("sidecar %.64q of %s", exec.Sidecar, place)
	}

	// A whole command line may have been given as the program.
	program, _, _ := strings.Cut(exec.Command[0], " ")
	program, _, _ = strings.Cut(program, "=")
	return fmt.Sprintf("%.64q in %s; arguments: %d", program, place, len(exec.Command)-1)
}

func each[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

func dryRun(dry bool) string {
	if dry {
		return "dry run"
	}
	return ""
}

// onlyIfValid leaves out a URL that may hold a password.
func onlyIfValid(issuer string) string {
	if structs.IsProviderURL(issuer) {
		return issuer
	}
	return ""
}

func asJSON(value any) string {
	if text, err := json.Marshal(value); err == nil && string(text) != "{}" {
		return string(text)
	}
	return ""
}
