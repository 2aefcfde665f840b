package profile

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/twine/twine/structs"
)

// governor has the frequency policies for keys, such as "policy0".
type governor struct{ *machine }

func policyFile(policy, name string) string { return cpuDir + "cpufreq/" + policy + "/" + name }

// policies leaves out those whose CPUs are all offline.
func (g governor) policies() (policies []string) {
	for _, dir := range g.glob(cpuDir + "cpufreq/policy[0-9]*") {
		if _, err := g.read(context.Background(), path.Base(dir)); !errors.Is(err, fs.ErrNotExist) {
			policies = append(policies, path.Base(dir))
		}
	}
	return policies
}

func (governor) traits() traits { return traits{name: structs.SettingGovernor} }

func (g governor) can(_ context.Context, abilities *abilities) {
	const missing = "no CPU frequency driver is loaded"
	choices, obstacle := slices.Clone(structs.Governors), errors.New(missing)

	for _, policy := range g.policies() {
		obstacle = g.writable(policyFile(policy, "scaling_governor"), missing)
		offered := strings.Fields(g.readOr(policyFile(policy, "scaling_available_governors"), ""))
		choices = slices.DeleteFunc(choices, func(name string) bool { return !slices.Contains(offered, name) })
	}
	abilities.note(structs.SettingGovernor, obstacle, choices...)
}

func (g governor) want(settings *structs.HostSettings) (entries []entry, _ error) {
	if settings.Governor == "" {
		return nil, nil
	}

	for _, policy := range g.policies() {
		entries = append(entries, entry{policy, settings.Governor})
	}
	if entries == nil {
		return nil, errors.New("no CPU frequency driver is loaded")
	}
	return entries, nil
}

func (g governor) read(_ context.Context, policy string) (string, error) {
	name, err := g.readFile(policyFile(policy, "scaling_governor"))
	if errors.Is(err, syscall.EBUSY) {
		err = fs.ErrNotExist // The policy is inactive.
	}
	return name, err
}

func (g governor) apply(_ context.Context, policy, name string) error {
	return g.writeFile(policyFile(policy, "scaling_governor"), name)
}

func (g governor) undo(ctx context.Context, policy, name string) error {
	return g.apply(ctx, policy, name)
}
