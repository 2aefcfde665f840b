package command

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "Say what in the cluster needs attention, and what to do",
		Description: describe("It needs no leader. It exits with 1 if a finding is as bad as -fail-on, or if no server answers.\n"+
			"The runbook has a section for each type of finding.", "twine operator check", "twine operator check -fail-on critical -json"),
		Flags: []cli.Flag{
			&parsedFlag[string]{
				Name: "fail-on", Usage: "Fail for a finding of this `SEVERITY` or worse: notice, warning or critical",
				Value: "warning", Config: oneOf("notice", "warning", "critical"),
			},
			jsonFlag(),
		},
		Action: connected(checkCluster),
	}
}

func checkCluster(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	checkup, err := client.Checkup(ctx)
	switch {
	case err != nil:
	case out.json:
		err = out.printJSON(checkup)
	default:
		err = printCheckup(out, checkup)
	}

	if bar := structs.Severity(cmd.String("fail-on")); err == nil && checkup.Severity.Rank() >= bar.Rank() {
		return passedExit(exitFailure)
	}
	return err
}

func printCheckup(out *console, checkup structs.Checkup) error {
	groups := newTable("GROUP", "LEADER", "VOTERS", "UP", "CAN-LOSE")
	for _, group := range checkup.Groups {
		groups.add(group.Name, group.Leader, group.Voters, group.Up, onlyIf(group.Tolerance >= 0, group.Tolerance))
	}
	if err := out.printTable(groups); err != nil {
		return err
	}

	for _, finding := range checkup.Findings {
		out.say("")
		out.say("%s %s: %s.", strings.ToUpper(string(finding.Severity)), finding.Type, finding.Message)
		for _, subject := range finding.Subjects {
			out.say("  - %s", strings.TrimSuffix(subject.Name+": "+subject.Detail, ": "))
		}
		if more := finding.Count - len(finding.Subjects); more > 0 {
			out.say("  - and %d more", more)
		}
		out.say("  %s", finding.Advice)
	}

	verdict := map[structs.Severity]string{structs.SeverityOK: "nothing needs attention", structs.SeverityNotice: "nothing is wrong"}
	out.say("")
	out.say("Server %s checked %s, %s and %s: %s.", checkup.Server, counted(len(checkup.Servers), "server"),
		counted(checkup.Machines, "machine"), counted(checkup.Jobs, "job"),
		cmp.Or(verdict[checkup.Severity], counted(len(checkup.Findings), "finding")))
	return nil
}
