package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func variableFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{
			Name: "var", Usage: "Set a variable, as `NAME=VALUE`; may be repeated", Validator: checkAssignments,
		},
		&cli.StringSliceFlag{Name: "var-file", Usage: "Set variables from this `FILE`; may be repeated"},
	}
}

func checkAssignments(pairs []string) error {
	if slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(pair, "=") }) {
		return errors.New("it must be NAME=VALUE")
	}
	return nil
}

// parseFile reads a file with the command's variables, and names the command for whatever in it is not wanted.
func parseFile(cmd *cli.Command, out *console, path string, options jobspec.Options) (result jobspec.Result, err error) {
	if options.Entitlement, err = defaultEntitlement(); err != nil {
		return result, err
	}
	options.Vars, options.VarFiles, options.Stdin = cmd.StringSlice("var"), cmd.StringSlice("var-file"), cmd.Root().Reader

	result, err = jobspec.Parse(path, options)
	out.warnOf(result.Warnings)

	if options.Want == jobspec.Anything {
		return result, err
	}

	for _, part := range partsOf(result) {
		if part.kind != options.Want && len(part.counts) > 0 {
			out.warn(`this leaves out the file's %s; see "twine %s"`, listed(part.counts), part.command)
		}
	}
	return result, err
}

// filePart is the blocks of a file that one command takes.
type filePart struct {
	kind    jobspec.Kind
	counts  []string
	command string
	request any
}

// partsOf returns every part, also the empty ones, in the order in which a new cluster needs them.
func partsOf(file jobspec.Result) []filePart {
	return []filePart{
		{jobspec.PowerDomains, countPower(file), "power apply", structs.ApplyPowerRequest{Domains: file.PowerDomains}},
		{jobspec.Profiles, countProfiles(file), "profile apply", structs.ApplyProfilesRequest{Profiles: file.Profiles}},
		{jobspec.Entitlements, countApplied(file), "entitlement apply", applyRequestOf(file)},
		{jobspec.Jobs, countJobs(file), "job run", structs.SubmitJobsRequest{Jobs: file.Jobs}},
	}
}

func applyRequestOf(file jobspec.Result) structs.ApplyEntitlementsRequest {
	return structs.ApplyEntitlementsRequest{Entitlements: file.Entitlements, MachineTypes: file.MachineTypes}
}

func countJobs(file jobspec.Result) []string { return countedIfAny(len(file.Jobs), "job") }

func countProfiles(file jobspec.Result) []string { return countedIfAny(len(file.Profiles), "profile") }

func countPower(file jobspec.Result) []string {
	return countedIfAny(len(file.PowerDomains), "power domain")
}

// countApplied counts the blocks that `entitlement apply` takes.
func countApplied(file jobspec.Result) []string {
	return slices.Concat(countedIfAny(len(file.Entitlements), "entitlement"), countedIfAny(len(file.MachineTypes), "machine type"))
}

func countedIfAny(count int, noun string) []string {
	if count == 0 {
		return nil
	}
	return []string{counted(count, noun)}
}
