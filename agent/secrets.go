package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// secretPoll is how often a task that lacks a secret looks for it. That is so only while its server lacks the key.
const secretPoll = 250 * time.Millisecond

// keepSecrets stores those that have come with new sets, and forgets those that no set needs.
func (l *loop) keepSecrets(events []reconcile.Event) {
	var added map[peer.SecretID][]byte
	for _, event := range events {
		if received, is := event.(reconcile.Received); is {
			if added == nil {
				added = map[peer.SecretID][]byte{}
			}
			maps.Copy(added, received.Desired.Secrets)
		}
	}
	if added == nil {
		return
	}

	l.mutex.Lock()
	needed := l.core.NeededSecrets()
	l.mutex.Unlock()
	if err := l.secrets.Update(added, needed); err != nil {
		l.config.Logger.Warn("the secrets cannot be kept in memory for the agent's next start", "error", err)
	}
}

// awaitSecrets returns once all of a spec's are there, or ctx ends.
func (l *loop) awaitSecrets(ctx context.Context, entitlement string, spec *structs.TaskSpec, tell func(string)) {
	for _, id := range peer.SecretsOf(entitlement, spec) {
		for l.secrets.Get(id) == nil && ctx.Err() == nil {
			tell("waits for secret " + id.Name + ", which its server has not sent; that may lack the key")
			time.Sleep(secretPoll)
		}
	}
}

// secretsOf returns, by name, the values that a task's processes get.
func (l *loop) secretsOf(launch reconcile.Launch) (map[string][]byte, error) {
	values := map[string][]byte{}
	for name, version := range launch.Spec.SecretVersions {
		id := peer.SecretID{Entitlement: launch.Key.Task.Entitlement, Name: name, Version: version}
		if values[name] = l.secrets.Get(id); values[name] == nil {
			return nil, fmt.Errorf("the agent lacks secret %s", name)
		}
	}
	return values, nil
}

// loginOf returns nil for a spec that has none.
func (l *loop) loginOf(entitlement string, spec *structs.TaskSpec) *peer.RegistryLogin {
	if spec.RegistryLogin == "" {
		return nil
	}
	value := l.secrets.Get(peer.SecretID{Entitlement: entitlement, Name: spec.RegistryLogin})
	return &peer.RegistryLogin{Image: spec.Image, Secret: spec.RegistryLogin, Value: value}
}

// addPrivate gives a run its secrets, and the first content of its templates.
func (l *loop) addPrivate(ctx context.Context, launch reconcile.Launch, run *supervisor.RunSpec) error {
	spec := launch.Spec
	if len(spec.SecretVersions)+len(spec.Templates) == 0 {
		return nil
	}
	values, err := l.secretsOf(launch)
	if err != nil {
		return err
	}

	private := &supervisor.Private{Env: map[string]string{}, Hidden: slices.Collect(maps.Values(values))}
	if spec.APIIdentity != nil {
		private.Hidden = append(private.Hidden, []byte(l.clientConfig(launch).Token))
	}
	for variable, name := range spec.SecretEnv {
		if slices.Contains(values[name], 0) {
			return fmt.Errorf("secret %s has a NUL byte, as UTF-16 has, and so cannot be the variable %s", name, variable)
		}
		private.Env[variable] = string(values[name])
	}
	if private.Files, err = l.render(ctx, launch); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(spec.SecretFiles)) {
		private.Files = append(private.Files, supervisor.File{Template: structs.Template{Path: path}, Content: values[spec.SecretFiles[path]]})
	}

	run.Private = private
	return nil
}
