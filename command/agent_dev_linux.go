package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/datadir"
	"github.com/twine/twine/server"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// runDev runs a cluster of one that leaves nothing behind.
func (m *member) runDev(ctx context.Context, cmd *cli.Command) (err error) {
	files, err := parseDevFiles(cmd, m.out)
	if err != nil {
		return err
	}

	// Further signals are caught too: dying in the clean-up would leave tasks running.
	ctx, stop := untilStopped(ctx)
	defer stop()

	path := m.options.dataDir
	if path == "" {
		if path, err = os.MkdirTemp("", "twine-dev-"); err != nil {
			return fmt.Errorf("make a temporary data dir: %w", err)
		}
		defer func() { err = errors.Join(err, os.RemoveAll(path)) }()

		if err := os.Chmod(path, datadir.Mode); err != nil {
			return fmt.Errorf("make a temporary data dir: %w", err)
		}
	}

	return m.runIn(ctx, path, func(ctx context.Context) error { return m.presentDev(ctx, files) })
}

// parseDevFiles returns what the files hold together.
func parseDevFiles(cmd *cli.Command, out *console) (all jobspec.Result, _ error) {
	for _, path := range cmd.Args().Slice() {
		file, err := parseFile(cmd, out, path, jobspec.Options{})
		if err != nil {
			return all, err
		}

		all.Jobs = append(all.Jobs, file.Jobs...)
		all.Entitlements = append(all.Entitlements, file.Entitlements...)
		all.Profiles = append(all.Profiles, file.Profiles...)
		all.PowerDomains = append(all.PowerDomains, file.PowerDomains...)
		all.MachineTypes = append(all.MachineTypes, file.MachineTypes...)
	}
	return all, nil
}

// presentDev sets the CLI up until ctx ends, runs the files, and says what to try.
func (m *member) presentDev(ctx context.Context, files jobspec.Result) error {
	adminFile := filepath.Join(m.dir.Path, server.AdminFile)
	config, err := api.LoadConfig(adminFile)
	if err != nil {
		return err
	}
	m.out.say("A Twine cluster for development is running at %s.", api.Address(m.bind.String()))

	if remove, err := publishDevConfig(adminFile); err == nil {
		defer remove()
	} else {
		m.out.warn("%v; to reach this cluster, set %s=%s", err, configVariable, adminFile)
	}

	// The cluster stays up for a job that fails, so that its status and logs can be read.
	if err := runDevFiles(ctx, config, m.out, files); err != nil && ctx.Err() == nil {
		report(m.out.err, err)
	}
	if ctx.Err() == nil {
		m.suggestNextSteps(files.Jobs)
	}

	<-ctx.Done()
	m.out.say("Stopping every task.")
	return nil
}

// runDevFiles applies the profiles and the entitlements first, since the jobs may need them and the cluster is new.
func runDevFiles(ctx context.Context, config api.Config, out *console, files jobspec.Result) error {
	hasEntitlements := len(countApplied(files)) > 0
	if len(files.Jobs)+len(files.Profiles)+len(files.PowerDomains) == 0 && !hasEntitlements {
		return nil
	}

	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	if err := awaitFirstMachine(ctx, client); err != nil {
		return err
	}
	if len(files.Profiles) > 0 {
		changes, err := applying(client, files.Profiles)(ctx, false)
		if err != nil {
			return err
		}
		reportProfileChanges(out, changes)
	}
	if hasEntitlements {
		err = applyEntitlements(ctx, client, out, applyRequestOf(files))
	}
	if err == nil && len(files.PowerDomains) > 0 {
		err = applyLimits(ctx, client, out, structs.ApplyPowerRequest{Domains: files.PowerDomains})
	}
	if err != nil || len(files.Jobs) == 0 {
		return err
	}
	return runJobs(ctx, client, out, files.Jobs, waitOptions{plain: true})
}

// awaitFirstMachine keeps the first jobs from reporting that the cluster has none.
func awaitFirstMachine(ctx context.Context, client *api.Client) error {
	var options api.ReadOptions
	for {
		machines, meta, err := client.Machines(ctx, structs.MachineQuery{}, options)
		if err != nil || len(machines) > 0 {
			return err
		}
		options.Cursor = meta.Cursor
	}
}

func (m *member) suggestNextSteps(jobs []structs.Job) {
	steps := []string{"job run FILE", "machine list"}
	if len(jobs) > 0 {
		name := jobs[0].Name
		if usual, _ := defaultEntitlement(); jobs[0].Entitlement != usual { // It was checked when the files were read.
			name = jobs[0].ID().String()
		}
		steps = append([]string{"job status " + name, "job logs " + name + " -follow"}, steps...)
	}

	// The program is named as it was started, since it need not be on the PATH.
	m.out.say("")
	m.out.say("In another terminal, try:")
	for _, step := range steps {
		m.out.say("  %s %s", os.Args[0], step)
	}

	m.out.say("")
	if m.options.dataDir == "" {
		m.out.say("Ctrl-C stops every task and removes the cluster.")
	} else {
		m.out.say("Ctrl-C stops every task. The cluster's state stays in %s.", m.dir.Path)
	}
}
