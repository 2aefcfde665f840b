package structs

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func settingsOf(t *testing.T, text string) *HostSettings {
	t.Helper()
	settings := &HostSettings{}
	if err := json.Unmarshal([]byte(text), settings); err != nil {
		t.Fatal(err)
	}
	return settings
}

const everySetting = `{"kernel": "6.12", "boot_args": ["nosmt", "isolcpus=1-3,5"], "sysctl": {"net.ipv4.conf.eth0/7.rp_filter": "1"},
	"hugepages": {"2MiB": 512, "1GiB": 1}, "transparent_hugepages": "never", "turbo": false, "governor": "performance",
	"prefetch": false, "cgroup_controllers": ["io"], "modules": ["tcp_bbr"], "nics": [{"name": "primary", "offloads": {"gro": false}}],
	"irq_affinity": {"eth0-*": "0-3"}, "scratch_filesystem": "xfs", "os_image": "debian-13", "hook": {"raid": "stripe"}}`

// A field without a kind would be accepted, and never checked against what a machine can do.
func TestEveryFieldOfHostSettingsIsAKind(t *testing.T) {
	settings := settingsOf(t, everySetting)
	if kinds, fields := len(settings.Kinds()), reflect.TypeFor[HostSettings]().NumField(); kinds != fields || settings.Problems() != nil {
		t.Errorf("%d kinds for %d fields, with the problems %v", kinds, fields, settings.Problems())
	}
}

func TestHostSettingsProblems(t *testing.T) {
	for text, want := range map[string]string{
		`{"kernel": "../6.1"}`:                               "not a release",
		`{"boot_args": ["a b"]}`:                             "boot_args[0] is",
		`{"sysctl": {"../../etc/passwd": "1"}}`:              "not a name within proc/sys",
		`{"sysctl": {"net.//.//.sysrq-trigger": "1"}}`:       "not a name within proc/sys",
		`{"sysctl": {"net..core": "1"}}`:                     "not a name within proc/sys",
		`{"sysctl": {"nte.core.somaxconn": "1"}}`:            "a name starts with one of",
		`{"sysctl": {"vm.drop_caches": "1"}}`:                "cannot be undone",
		`{"sysctl": {"vm.swappiness": "201"}}`:               "must be from 0 to 200",
		`{"sysctl": {"net.core.somaxconn": "many"}}`:         "must be a whole number",
		`{"sysctl": {"kernel.domainname": "a\nb"}}`:          "cannot be printed",
		`{"hugepages": {"2MB": 1}}`:                          `did you mean "2MiB"?`,
		`{"hugepages": {"1GiB": -1}}`:                        "hugepages.1GiB is -1",
		`{"transparent_hugepages": "newer"}`:                 `did you mean "never"?`,
		`{"governor": "fast"}`:                               "not one of performance",
		`{"modules": ["-r"]}`:                                "not the name of a kernel module",
		`{"cgroup_controllers": ["io", "io"]}`:               "twice",
		`{"nics": [{"name": "../lo", "mtu": 1500}]}`:         "not the name of an interface",
		`{"nics": [{"name": "eth0"}]}`:                       "sets nothing",
		`{"nics": [{"name": "eth0", "mtu": 9}]}`:             "nics[0].mtu is 9",
		`{"nics": [{"name": "a", "offloads": {"x": true}}]}`: "not one of rx",
		`{"irq_affinity": {"eth0": "3-1"}}`:                  "not a list of CPUs",
		`{"scratch_filesystem": "ntfs"}`:                     "not one of ext4",
		`{"hook": {"os_image": "a"}}`:                        "a setting of its own",
	} {
		if problems := settingsOf(t, text).Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%s has the problems %v, want one with %q", text, problems, want)
		}
	}
}

func TestObstacles(t *testing.T) {
	facts := &Facts{Capacity: Resources{Memory: GiB}, Host: HostAbilities{
		Can:    map[string][]string{"kernel": {"6.12.3-amd64"}, "sysctl": nil, "hugepages": {"2MiB"}, "nic": {"eth0"}},
		Cannot: map[string]string{"turbo": "no driver"},
	}}

	for text, want := range map[string]string{
		`{"kernel": "6.12", "sysctl": {"vm.a": "1"}, "hugepages": {"2MiB": 511}}`: "",

		`{"kernel": "6.1"}`:            "kernel 6.1 is not installed",
		`{"turbo": false}`:             "turbo cannot be changed: no driver",
		`{"prefetch": true}`:           "prefetch cannot be changed: the agent does not offer it",
		`{"hugepages": {"1GiB": 1}}`:   "the kernel has no hugepages of 1GiB",
		`{"hugepages": {"2MiB": 512}}`: "hugepages of 1GiB would leave no memory",
		`{"nics": [{"name": "eth1"}]}`: "there is no network interface eth1",
	} {
		if got := settingsOf(t, text).Obstacle(facts); got != want {
			t.Errorf("the obstacle to %s is %q, want %q", text, got, want)
		}
	}
}

func TestHugepagesMoveFromMemoryToAResourceThatTasksAskFor(t *testing.T) {
	offered := settingsOf(t, everySetting).Reshape(Resources{Memory: 8 * GiB, Custom: "fpga=1"})
	if want := (Resources{Memory: 6 * GiB, Custom: "fpga=1,hugepages-1gib=1,hugepages-2mib=512"}); offered != want {
		t.Errorf("the machine offers %+v, want %+v", offered, want)
	}

	for pages, want := range map[int]string{512: "", 513: "custom.hugepages-2mib"} {
		if got := (TaskResources{Hugepages: Hugepages{"2MiB": pages}}).Reserved().Exceeds(offered); got != want {
			t.Errorf("%d pages exceed %q, want %q", pages, got, want)
		}
	}
}

func TestOnlyKernelsAndImagesReboot(t *testing.T) {
	for text, want := range map[string]bool{
		`{"kernel": "6.12"}`: true, `{"boot_args": ["nosmt"]}`: true, `{"os_image": "a"}`: true, `{"turbo": true}`: false,
	} {
		settings := settingsOf(t, text)
		if settings.RebootsFrom(nil) != want || (&HostSettings{}).RebootsFrom(settings) != want || settings.RebootsFrom(settings) {
			t.Errorf("to and from %s, want a reboot: %t", text, want)
		}
	}
}

func TestWhatWouldOutlastTheOwnerOrGoUncountedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"sysctl": {"kernel.unprivileged_bpf_disabled": "1"}}`: "cannot be undone",
		`{"sysctl": {"kernel.yama.ptrace_scope": " 3"}}`:        "cannot be undone",
		`{"sysctl": {"vm.nr_hugepages": "512"}}`:                "set hugepages instead",
		`{"nics": [{"name": "eth0", "mtu": 1279}]}`:             "from 1280",
	} {
		if problems := settingsOf(t, text).Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%s has the problems %v, want one with %q", text, problems, want)
		}
	}

	const reversible = `{"sysctl": {"kernel.unprivileged_bpf_disabled": "2", "kernel.yama.ptrace_scope": "2", "kernel.domainname": ""}}`
	if problems := settingsOf(t, reversible).Problems(); problems != nil {
		t.Error(problems)
	}
}
