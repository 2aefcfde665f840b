package profile

import (
	"context"

	"github.com/twine/twine/structs"
)

// turbo has one key, which is on or off.
type turbo struct{ *machine }

const cpuDir = "sys/devices/system/cpu/"

// knob returns the file, and what it holds for on and for off. The intel_pstate driver has one of its own, with the opposite sense.
func (t turbo) knob() (file string, values map[string]string) {
	if file := cpuDir + "intel_pstate/no_turbo"; t.has(file) {
		return file, map[string]string{on: "0", off: "1"}
	}
	return cpuDir + "cpufreq/boost", map[string]string{on: "1", off: "0"}
}

func (turbo) traits() traits { return traits{name: structs.SettingTurbo} }

func (t turbo) can(_ context.Context, abilities *abilities) {
	file, _ := t.knob()
	abilities.note(structs.SettingTurbo, t.writable(file, "no CPU frequency driver offers it"))
}

func (turbo) want(settings *structs.HostSettings) ([]entry, error) {
	if settings.Turbo == nil {
		return nil, nil
	}
	return only(onOff(*settings.Turbo)), nil
}

func (t turbo) read(context.Context, string) (string, error) {
	file, values := t.knob()
	text, err := t.readFile(file)
	if text != values[on] && text != values[off] {
		return text, err
	}
	return onOff(text == values[on]), nil
}

func (t turbo) apply(_ context.Context, _, state string) error {
	file, values := t.knob()
	return t.writeFile(file, values[state])
}

func (t turbo) undo(ctx context.Context, key, state string) error { return t.apply(ctx, key, state) }
