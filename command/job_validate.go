package command

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func jobValidateCommand() *cli.Command {
	return &cli.Command{
		Name:      "validate",
		Usage:     "Check a file of jobs, entitlements, profiles or power domains, with no server",
		ArgsUsage: "FILE",
		Description: describe(
			"A variable with no value is taken as unknown, with a warning. With -json, the output is\n"+
				"the request that \"twine job run\" would send or, if the file has no job, \"twine entitlement apply\".",
			"twine job validate web.hcl"),
		Flags:  append(variableFlags(), jsonFlag()),
		Action: validateFile,
	}
}

func validateFile(_ context.Context, cmd *cli.Command) error {
	out, path := newConsole(cmd), cmd.Args().First()
	parsed, err := parseFile(cmd, out, path, jobspec.Options{AllowUnset: true})
	if err != nil {
		return err
	}

	if out.json {
		return out.printJSON(firstRequestOf(out, parsed))
	}
	holds := slices.Concat(countJobs(parsed), countApplied(parsed), countProfiles(parsed), countPower(parsed))
	out.say("%s is valid: %s.", path, listed(holds))
	return nil
}

// firstRequestOf returns one request, since the API takes none that has several kinds, and warns of the rest.
func firstRequestOf(out *console, file jobspec.Result) (request any) {
	switch {
	case file.Incomplete && len(file.Jobs) == 0:
		out.warn("the entitlements are left out of the output, because a variable has no value")
		return structs.ApplyEntitlementsRequest{}
	case file.Incomplete:
		out.warn("the jobs are left out of the output, because a variable has no value")
		return structs.SubmitJobsRequest{Jobs: []structs.Job{}}
	}

	var rest []string
	for _, part := range slices.Backward(partsOf(file)) {
		if request != nil {
			rest = append(rest, part.counts...)
		} else if len(part.counts) > 0 {
			request = part.request
		}
	}
	if len(rest) > 0 {
		out.warn("the output leaves out the file's %s", listed(rest))
	}
	return request
}
