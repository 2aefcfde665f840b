package profile

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

func TestEachKindChangesItsFilesAndPutsThemBack(t *testing.T) {
	for name, test := range map[string]struct {
		settings structs.HostSettings
		want     map[string]string
	}{
		"sysctl": {
			sysctls("net.core.somaxconn", "8192", "net.ipv4.tcp_rmem", "1\t2  3", "net.ipv4.conf.eth0/100.forwarding", "1"),
			map[string]string{somaxconn: "8192", "proc/sys/net/ipv4/tcp_rmem": "1 2 3", "proc/sys/net/ipv4/conf/eth0.100/forwarding": "1"},
		},
		"sysctl with a counterpart": {sysctls("vm.dirty_bytes", "65536"), map[string]string{"proc/sys/vm/dirty_bytes": "65536"}},
		"hugepages": {
			structs.HostSettings{Hugepages: structs.Hugepages{"2MiB": 1024, "1GiB": 4}},
			map[string]string{smallPool: "1024", "sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages": "4"},
		},
		"transparent_hugepages": {structs.HostSettings{TransparentHugepages: "never"}, map[string]string{thpFile: "never"}},
		"turbo":                 {structs.HostSettings{Turbo: new(false)}, map[string]string{"sys/devices/system/cpu/cpufreq/boost": "0"}},
		"governor": {structs.HostSettings{Governor: "performance"}, map[string]string{
			"sys/devices/system/cpu/cpufreq/policy0/scaling_governor": "performance",
			"sys/devices/system/cpu/cpufreq/policy1/scaling_governor": "performance",
		}},
		"prefetch off": {
			structs.HostSettings{Prefetch: new(false)},
			map[string]string{"dev/cpu/0/msr": register(0b100_1111), "dev/cpu/1/msr": register(0b100_1111)},
		},
		"prefetch on": {structs.HostSettings{Prefetch: new(true)}, map[string]string{"dev/cpu/1/msr": register(0b100_0000)}},
		"nic": {
			structs.HostSettings{NICs: []structs.NICSettings{{Name: "eth0", MTU: 9000}}},
			map[string]string{"sys/class/net/eth0/mtu": "9000"},
		},
		"irq_affinity": {
			structs.HostSettings{IRQAffinity: map[string]string{"eth0-*": "3,1,2,5", "eth0-rx-1": "7"}},
			map[string]string{"proc/irq/24/smp_affinity_list": "1-3,5", "proc/irq/25/smp_affinity_list": "7"},
		},
		"hook":               {structs.HostSettings{Hook: map[string]string{"raid": "a; b $c"}}, map[string]string{"hook/raid": "a; b $c"}},
		"the running kernel": {structs.HostSettings{Kernel: "6.1"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.switchTo(test.settings)
			r.expectChanged(test.want)

			r.switchTo(structs.HostSettings{})
			r.expectChanged(nil)
			if len(r.record.Originals) > 0 {
				t.Errorf("originals are left: %v", r.record.Originals)
			}
		})
	}
}

func TestCgroupControllersGetCommandsAtBothLevels(t *testing.T) {
	const top, tree = "sys/fs/cgroup/cgroup.subtree_control", "sys/fs/cgroup/twine-1/cgroup.subtree_control"
	r := newRig(t)
	r.put(tree, "cpu")
	r.machine.CgroupTree = "twine-1"

	r.switchTo(structs.HostSettings{CgroupControllers: []string{"io", "cpu"}})
	r.expectChanged(map[string]string{top: "+cpu +memory +io", tree: "+cpu +io"})
	r.switchTo(structs.HostSettings{})
	r.expectChanged(map[string]string{top: "+cpu +memory -io", tree: "+cpu -io"})
}

// The file is as in admin-guide/pm/intel_pstate.rst.
func TestTurboUnderIntelPstateHasTheOppositeSense(t *testing.T) {
	const noTurbo = "sys/devices/system/cpu/intel_pstate/no_turbo"
	r := newRig(t)
	r.put(noTurbo, "1")

	r.switchTo(structs.HostSettings{Turbo: new(true)})
	r.expectChanged(map[string]string{noTurbo: "0"})
	r.switchTo(structs.HostSettings{})
	r.expectChanged(map[string]string{noTurbo: "1"})
}

func TestReadsWhatOnlyAKernelWrites(t *testing.T) {
	r := newRig(t)
	r.put(smallPool, "12")
	r.put("sys/kernel/mm/hugepages/hugepages-2048kB/surplus_hugepages", "4")

	r.switchTo(structs.HostSettings{TransparentHugepages: "madvise", Hugepages: structs.Hugepages{"2MiB": 8}})
	if mode, pages := r.get(thpFile), r.get(smallPool); mode != "always [madvise] never" || pages != "12" {
		t.Errorf("what was right has been written to: %q and %q", mode, pages)
	}
}

func TestAbilitiesUnderAHostRoot(t *testing.T) {
	r := newRig(t)
	r.put("boot/vmlinuz-6.12.1-amd64", "")
	r.put("proc/sys/kernel/kexec_load_disabled", "0")
	r.must(os.Remove(r.at("sys/devices/system/cpu/cpufreq/boost")))

	got := r.Abilities(t.Context())
	for setting, want := range map[string][]string{
		"kernel": {"6.1.0-9-amd64"}, "hugepages": {"2MiB", "1GiB"}, "governor": {"performance", "powersave"},
		"nic": {"eth0"}, "hook": {"raid"}, "os_image": nil, "sysctl": nil, "prefetch": nil, "irq_affinity": nil,
	} {
		if values, can := got.Can[setting]; !can || !slices.Equal(values, want) {
			t.Errorf("of %s it can do %v (%t), want %v", setting, values, can, want)
		}
	}

	want := map[string]string{
		"kernel": errOwnRoot.Error(), "boot_args": errOwnRoot.Error(), "modules": errOwnRoot.Error(),
		"turbo": "no CPU frequency driver offers it", "scratch_filesystem": "the agent has no -scratch-device",
	}
	if !reflect.DeepEqual(got.Cannot, want) {
		t.Errorf("it cannot do %v, want %v", got.Cannot, want)
	}
}

func TestOnlyABlockDeviceIsFormatted(t *testing.T) {
	r := newRig(t)
	r.machine.ScratchDevice = r.at(somaxconn)

	r.begin(t.Context(), r.next(structs.HostSettings{ScratchFilesystem: "ext4"}))
	r.expectFailed("the -scratch-device is not a block device", &structs.HostSettings{})
	r.expectChanged(nil)
}

// The sysctl does not exist, so nothing here could be changed even if the guard failed.
func TestDevRefusesToChangeTheRealMachine(t *testing.T) {
	r := &rig{t: t}
	switcher, err := Open(Config{Dir: t.TempDir(), Ephemeral: true, Logger: hclog.NewNullLogger()})
	r.must(err)
	r.Switcher, switcher.listener = switcher, r

	r.begin(t.Context(), r.next(sysctls("net.core.no_such_sysctl", "1")))
	r.expectFailed("sysctl cannot be changed: the agent runs in -dev, with no -host-root", &structs.HostSettings{})
}

func TestTheKernelToBoot(t *testing.T) {
	const own = "6.1.0-9-amd64 root=/dev/sda1 mitigations=auto a=\"b c\" -- single"
	r := newRig(t)
	r.put("proc/cmdline", `BOOT_IMAGE=/vmlinuz root=/dev/sda1 mitigations=auto a="b c" -- single`)
	for _, release := range []string{"6.1.0-10-amd64", "6.12.9-amd64", "6.12.10-amd64"} {
		r.put("boot/vmlinuz-"+release, "")
	}

	for want, settings := range map[string]structs.HostSettings{
		own: {Kernel: "6.1", BootArgs: []string{"mitigations=auto"}},
		`6.12.10-amd64 root=/dev/sda1 mitigations=auto a="b c" panic=10 -- single`: {Kernel: "6.12"},
		`6.1.0-9-amd64 root=/dev/sda1 a="b c" mitigations=off panic=1 -- single`:   {BootArgs: []string{"mitigations=off", "panic=1"}},
		`6.1.0-10-amd64 root=/dev/sda1 mitigations=auto a=d panic=10 -- single`:    {Kernel: "6.1.0-10", BootArgs: []string{"a=d"}},
	} {
		if got, err := (kernel{r.machine}).want(&settings); err != nil || !slices.Equal(got, only(want)) {
			t.Errorf("%+v calls for %v (%v), want %s", settings, got, err, want)
		}
	}
}
