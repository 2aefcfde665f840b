package profile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// irqAffinity has the numbers of interrupts for keys.
type irqAffinity struct{ *machine }

func affinityFile(irq string) string { return "proc/irq/" + irq + "/smp_affinity_list" }

func (irqAffinity) traits() traits { return traits{name: structs.SettingIRQAffinity} }

func (a irqAffinity) can(_ context.Context, abilities *abilities) {
	const missing = "there is no proc/irq"
	obstacle := errors.New(missing)
	for _, file := range a.glob(affinityFile("[0-9]*")) {
		if obstacle = a.writable(file, missing); obstacle == nil {
			break
		}
	}
	abilities.note(structs.SettingIRQAffinity, obstacle)
}

// handlers returns the directories that the kernel makes, within an interrupt's own, for each of its names.
func (a irqAffinity) handlers() []string {
	return slices.DeleteFunc(a.glob("proc/irq/[0-9]*/*"), func(name string) bool {
		info, err := os.Stat(a.path(name))
		return err != nil || !info.IsDir()
	})
}

// want lets the longest pattern win where several match.
func (a irqAffinity) want(settings *structs.HostSettings) ([]entry, error) {
	if len(settings.IRQAffinity) == 0 {
		return nil, nil
	}

	handlers, lists := a.handlers(), map[string]string{}
	patterns := slices.Sorted(maps.Keys(settings.IRQAffinity))
	slices.SortStableFunc(patterns, func(a, b string) int { return specificity(a) - specificity(b) })

	for _, pattern := range patterns {
		list, err := structs.NormalCPUList(settings.IRQAffinity[pattern])
		if err != nil {
			return nil, err
		}

		matched := false
		prefix, open := strings.CutSuffix(pattern, "*")
		for _, dir := range handlers {
			if name := path.Base(dir); name == pattern || open && strings.HasPrefix(name, prefix) {
				lists[path.Base(path.Dir(dir))], matched = list, true
			}
		}
		if !matched {
			return nil, fmt.Errorf("no interrupt is named %q", pattern)
		}
	}
	return inOrder(lists), nil
}

// specificity puts a whole name above every pattern.
func specificity(pattern string) int {
	if strings.HasSuffix(pattern, "*") {
		return len(pattern)
	}
	return structs.MaxFactBytes
}

func (a irqAffinity) read(_ context.Context, irq string) (string, error) {
	return a.readFile(affinityFile(irq))
}

func (a irqAffinity) apply(_ context.Context, irq, cpus string) error {
	return a.writeFile(affinityFile(irq), cpus)
}

func (a irqAffinity) undo(ctx context.Context, irq, cpus string) error {
	return a.apply(ctx, irq, cpus)
}
