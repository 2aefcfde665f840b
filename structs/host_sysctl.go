package structs

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// No part of a name can be empty or start with the "/" that stands for a dot, so none can be "." or "..".
var sysctlPattern = regexp.MustCompile(`^[a-z]+(\.[A-Za-z0-9_][A-Za-z0-9_/-]*)+$`)

var sysctlGroups = []string{"abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm"}

// oneWaySysctls are actions, or switches that stay on until the next boot.
var oneWaySysctls = []string{
	"kernel.kexec_load_disabled", "kernel.modules_disabled", "kernel.tainted", "net.ipv4.route.flush", "net.ipv6.route.flush",
	"vm.compact_memory", "vm.drop_caches", "vm.stat_refresh",
}

// finalSysctls have one value after which the kernel takes no other.
var finalSysctls = map[string]string{"kernel.unprivileged_bpf_disabled": "1", "kernel.yama.ptrace_scope": "3"}

// sysctlRanges has the sysctls that are most often tuned. Any other is checked by the kernel, when a machine switches.
var sysctlRanges = map[string][2]int64{
	"fs.file-max":                        {0, math.MaxInt64},
	"kernel.pid_max":                     {301, 1 << 22},
	"net.core.netdev_max_backlog":        {0, math.MaxInt32},
	"net.core.rmem_max":                  {1, math.MaxInt32},
	"net.core.somaxconn":                 {0, math.MaxInt32},
	"net.core.wmem_max":                  {1, math.MaxInt32},
	"net.ipv4.ip_default_ttl":            {1, 255},
	"net.ipv4.ip_forward":                {0, 1},
	"net.ipv4.tcp_fin_timeout":           {0, math.MaxInt32 / 1000},
	"net.ipv4.tcp_keepalive_time":        {0, math.MaxInt32 / 1000},
	"net.ipv4.tcp_max_syn_backlog":       {0, math.MaxInt32},
	"net.ipv4.tcp_slow_start_after_idle": {0, 1},
	"net.ipv4.tcp_syncookies":            {0, 2},
	"net.ipv4.tcp_tw_reuse":              {0, 2},
	"vm.dirty_background_ratio":          {0, 100},
	"vm.dirty_ratio":                     {0, 100},
	"vm.max_map_count":                   {0, math.MaxInt32},
	"vm.min_free_kbytes":                 {0, math.MaxInt32},
	"vm.overcommit_memory":               {0, 2},
	"vm.swappiness":                      {0, 200},
	"vm.zone_reclaim_mode":               {0, 7},
}

// SysctlPath returns the file of a valid name, below proc/sys.
func SysctlPath(name string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(name) }

func (s *HostSettings) validateSysctls(p *problems) {
	if !p.fits(SettingSysctl, len(s.Sysctl), maxSysctls, "entries") {
		return
	}

	for _, name := range slices.Sorted(maps.Keys(s.Sysctl)) {
		group, _, _ := strings.Cut(name, ".")
		switch {
		case len(name) > MaxFactBytes/2 || !sysctlPattern.MatchString(name):
			p.invalid(SettingSysctl, `has %s, which is not a name within proc/sys, such as "net.core.somaxconn"`, quote(name))
		case !slices.Contains(sysctlGroups, group):
			p.invalid(SettingSysctl, "has %s, but a name starts with one of %s", quote(name), strings.Join(sysctlGroups, ", "))
		case slices.Contains(oneWaySysctls, name):
			p.invalid(SettingSysctl, "has %s, which cannot be undone for the machine's next owner", quote(name))
		case finalSysctls[name] != "" && finalSysctls[name] == strings.TrimSpace(s.Sysctl[name]):
			p.invalid(SettingSysctl, "has %s at %s, which cannot be undone for the machine's next owner; 2 can",
				quote(name), finalSysctls[name])
		case name == "vm.nr_hugepages" || name == "vm.nr_hugepages_mempolicy":
			p.invalid(SettingSysctl, "has %s; set hugepages instead, so that they come out of the memory that tasks are offered", quote(name))
		default:
			p.checkSysctl(name, s.Sysctl[name])
		}
	}
}

func (p *problems) checkSysctl(name, value string) {
	field := SettingSysctl + "." + name
	p.checkFact(field, strings.ReplaceAll(value, "\t", " "))

	bounds, known := sysctlRanges[name]
	if !known {
		return
	}
	if number, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err != nil {
		p.invalid(field, "is %s; it must be a whole number from %d to %d", quote(value), bounds[0], bounds[1])
	} else {
		checkRange(p, field, number, bounds[0], bounds[1])
	}
}
