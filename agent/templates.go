package agent

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/render"
)

const (
	// settleTime is how long a new process gets to set up its handlers, before a signal that would otherwise kill it.
	settleTime = 2 * time.Second
	// renderRest merges changes that come together, and renderInterval is for those that nothing announces.
	renderRest     = 200 * time.Millisecond
	renderInterval = 30 * time.Second
	// renderRetry follows a try that had no verdict.
	renderRetry = time.Second
)

// servicesOf returns the jobs that a spec's templates read.
func servicesOf(entitlement string, spec *structs.TaskSpec) (ids []structs.JobID) {
	for _, template := range spec.Templates {
		if parsed, err := render.Parse(template, entitlement); err == nil {
			ids = append(ids, parsed.Services...)
		}
	}
	return ids
}

// awaitServices returns once the agent has heard of each job that a spec's templates read.
func (l *loop) awaitServices(ctx context.Context, entitlement string, spec *structs.TaskSpec, tell func(string)) error {
	ids := servicesOf(entitlement, spec)
	l.catalog.Pin(ctx, ids)

	for _, id := range ids {
		tell("waits for the servers to say where job " + id.String() + " is")
		if _, err := l.catalog.Lookup(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// render returns a file for each of a run's templates. Its error is for an input that the agent lacks.
func (l *loop) render(ctx context.Context, launch reconcile.Launch) (files []supervisor.File, err error) {
	inputs, err := l.inputsOf(launch)
	if err != nil {
		return nil, err
	}

	for _, template := range launch.Spec.Templates {
		file := supervisor.File{Template: template, Confidential: len(inputs.Secrets) > 0 || inputs.API.Token != ""}
		file.Text = ""

		parsed, err := render.Parse(template, launch.Key.Task.Entitlement)
		if err == nil {
			if err := l.addJobs(ctx, inputs.Jobs, parsed.Services); err != nil {
				return nil, err
			}
			file.Content, err = parsed.Render(ctx, inputs)
		}
		if err != nil {
			file.Content, file.Problem = nil, problemOf(err)
		}
		files = append(files, file)
	}
	return files, ctx.Err()
}

func (l *loop) inputsOf(launch reconcile.Launch) (inputs render.Inputs, err error) {
	inputs = render.Inputs{
		Env: l.templateEnv(launch), Ports: launch.Spec.InnerPorts(launch.PortsByName()), Jobs: map[structs.JobID][]render.Task{},
	}
	if launch.Spec.APIIdentity != nil {
		config := l.clientConfig(launch)
		inputs.API = render.API{Addresses: slices.Sorted(slices.Values(config.Addresses)), CA: config.CA, Token: config.Token}
	}
	inputs.Secrets, err = l.secretsOf(launch)
	return inputs, err
}

// templateEnv leaves out the variables that refer to the task's directory or a volume, which only the supervisor knows.
func (l *loop) templateEnv(launch reconcile.Launch) map[string]string {
	given, env := l.withVariables(launch).Env, map[string]string{}
	for name, value := range given {
		if expanded, whole := structs.ExpandReferences(value, given); whole {
			env[name] = expanded
		}
	}
	return env
}

func (l *loop) addJobs(ctx context.Context, jobs map[structs.JobID][]render.Task, ids []structs.JobID) error {
	ctx, cancel := context.WithTimeout(ctx, renderRetry)
	defer cancel()

	for _, id := range ids {
		service, err := l.catalog.Lookup(ctx, id)
		if err != nil {
			return fmt.Errorf("the agent has not heard of job %s: %w", id, err)
		}

		jobs[id] = make([]render.Task, len(service.Members))
		for i, member := range service.Members {
			jobs[id][i] = render.Task{Endpoint: member.Endpoint, Healthy: member.Listed}
		}
	}
	return nil
}

// keepTemplates keeps a run's files up to date until ctx ends.
func (l *loop) keepTemplates(ctx context.Context, watch reconcile.Watch) {
	changed := l.catalog.Pin(ctx, servicesOf(watch.Key.Task.Entitlement, watch.Spec))
	pause(ctx, min(settleTime, time.Until(watch.StartedAt.Add(settleTime))), nil)

	var given []supervisor.File
	for state := (supervisor.FilesState{}); ctx.Err() == nil; {
		// A file that has failed is tried again, since its validation may depend on more than the file.
		files, err := l.render(ctx, watch.Launch)
		if err == nil && (state.Problem != "" || !reflect.DeepEqual(files, given)) {
			if state, err = l.supervisor.UpdateFiles(ctx, supervisor.Key(watch.Key), files); err == nil {
				l.post(reconcile.Templated{Key: watch.Key, Stale: state.Stale, Problem: state.Problem})
			}
		}

		if given = files; err == nil {
			pause(ctx, renderRest, nil)
			pause(ctx, renderInterval, changed)
			continue
		}
		if given = nil; structs.CodeOf(err) != structs.CodeConflict && ctx.Err() == nil {
			l.post(reconcile.Templated{Key: watch.Key, Problem: problemOf(err)})
		}
		pause(ctx, renderRetry, nil)
	}
}

// pause waits for a time, or until early signals. That may be nil.
func pause(ctx context.Context, duration time.Duration, early <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-early:
	case <-time.After(duration):
	}
}
