package profile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// kernel covers boot_args too. It has one key, whose value is a release and then a command line.
type kernel struct{ *machine }

const kernelImagePrefix = "boot/vmlinuz-"

func (kernel) traits() traits {
	release := func(value string) string { return parseBoot(value).release }
	return traits{name: structs.SettingKernel, reboots: true, same: sameBoot, brief: release}
}

// initrdNames are those that distributions give a release's initial file system, in /boot.
func initrdNames(release string) []string {
	return []string{"initrd.img-" + release, "initramfs-" + release + ".img", "initrd-" + release}
}

func (k kernel) hasInitrd(release string) bool {
	return slices.ContainsFunc(initrdNames(release), func(name string) bool { return k.has("boot/" + name) })
}

// installed returns the releases that have an image, the newest first. A package makes the initrd well after
// it has unpacked the image, so where the running kernel has one, a release without is not installed yet.
func (k kernel) installed() (releases []string) {
	needsInitrd := k.hasInitrd(k.release())
	for _, image := range k.glob(kernelImagePrefix + "[0-9]*") {
		if release := strings.TrimPrefix(image, kernelImagePrefix); !needsInitrd || k.hasInitrd(release) {
			releases = append(releases, release)
		}
	}
	slices.SortFunc(releases, func(a, b string) int { return compareReleases(b, a) })
	return releases
}

// obstacle says why the agent cannot boot a kernel.
func (k kernel) obstacle() error {
	switch {
	case k.refusal() != "":
		return errors.New(k.refusal())
	case !k.isReal():
		return errOwnRoot
	case k.readOr("proc/sys/kernel/kexec_load_disabled", "1") != "0":
		return errors.New("the kernel has no kexec, or it is disabled")
	case len(k.installed()) == 0:
		return errors.New("there is no kernel image in /boot")
	}
	return nil
}

func (k kernel) can(_ context.Context, abilities *abilities) {
	releases, obstacle := []string{k.release()}, k.obstacle()
	if obstacle == nil {
		releases = k.installed()
		if !slices.Contains(releases, k.release()) {
			releases = slices.Insert(releases, 0, k.release())
		}
	}

	// The running kernel is on offer whatever else is not.
	abilities.note(structs.SettingKernel, nil, releases...)
	if obstacle != nil {
		abilities.note(structs.SettingKernel, obstacle)
	}
	abilities.note(structs.SettingBootArgs, obstacle)
}

// want stays with the running kernel if that will do, then prefers the machine's own, and then the newest.
func (k kernel) want(settings *structs.HostSettings) ([]entry, error) {
	if settings.Kernel == "" && len(settings.BootArgs) == 0 {
		return nil, nil
	}

	ownText, changed := k.original(structs.SettingKernel, "")
	if !changed {
		ownText = k.running().String()
	}
	own := parseBoot(ownText)

	release := own.release
	if settings.Kernel != "" {
		candidates := append([]string{k.release(), own.release}, k.installed()...)
		found := slices.IndexFunc(candidates, func(release string) bool { return structs.KernelMatches(release, settings.Kernel) })
		if found < 0 {
			return nil, fmt.Errorf("%s is not installed", settings.Kernel)
		}
		release = candidates[found]
	}
	return only(own.with(release, settings.BootArgs).String()), nil
}

func (k kernel) running() boot { return parseBoot(k.release() + " " + k.readOr("proc/cmdline", "")) }

func (k kernel) read(context.Context, string) (string, error) { return k.running().String(), nil }

func (k kernel) apply(ctx context.Context, _, value string) error {
	if err := k.obstacle(); err != nil {
		return err
	}
	return kexec(ctx, parseBoot(value))
}

// undo leaves it to the boot loader if an upgrade has removed the machine's own kernel since.
func (k kernel) undo(ctx context.Context, key, original string) error {
	if k.obstacle() == nil && !slices.Contains(k.installed(), parseBoot(original).release) {
		return restart(ctx, false)
	}
	return k.apply(ctx, key, original)
}
