package structs

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The limits on one host profile.
const (
	maxSysctls = 256
	// maxHostEntries bounds each other list and map.
	maxHostEntries = 64
	// maxBootArgBytes bounds the boot arguments together. With the machine's own they must fit the kernel's 2,048.
	maxBootArgBytes = 1024
	// maxCPUNumber is the highest in a list of CPUs.
	maxCPUNumber = 8191

	// Below 1,280 the kernel drops an interface's IPv6 addresses, and the old MTU does not bring them back.
	minMTU, maxMTU = 1280, 65535
	maxRing        = 1 << 16
)

// The values that the settings with a fixed choice may have.
var (
	transparentHugepageModes = []string{"always", "madvise", "never"}
	Governors                = []string{"performance", "powersave", "schedutil", "ondemand", "conservative", "userspace"}
	cgroupControllers        = []string{"cpu", "cpuset", "dmem", "hugetlb", "io", "memory", "misc", "pids", "rdma"}
	ScratchFilesystems       = []string{"ext4", "xfs", "btrfs"}
	// NICOffloads are named as by ethtool -K.
	NICOffloads = []string{"rx", "tx", "sg", "tso", "gso", "gro", "lro"}
)

var (
	kernelPattern    = lazily(`^\d+\.\d+[A-Za-z0-9.+_~-]{0,60}$`)
	bootArgPattern   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*(=[A-Za-z0-9_.,:/@+^!=-]*)?$`)
	modulePattern    = lazily(`^[A-Za-z0-9][A-Za-z0-9_-]{0,54}$`)
	interfacePattern = lazily(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,14}$`)
	interruptPattern = lazily(`^[A-Za-z0-9][A-Za-z0-9_.:@/-]{0,63}\*?$`)
)

// Problems returns what is wrong with the settings, up to a bound.
func (s *HostSettings) Problems() []*Error {
	var p problems
	if s.Kernel != "" && !kernelPattern.MatchString(s.Kernel) {
		p.invalid(SettingKernel, `is %s, not a release or the start of one, such as "6.12"`, quote(s.Kernel))
	}
	p.checkList(SettingBootArgs, s.BootArgs, func(field, argument string) {
		if !bootArgPattern.MatchString(argument) {
			p.invalid(field, `is %s, not one NAME or NAME=VALUE with no space or quote, such as "mitigations=auto"`, quote(argument))
		}
	})
	p.fits(SettingBootArgs, len(strings.Join(s.BootArgs, " ")), maxBootArgBytes, "bytes")

	s.validateSysctls(&p)
	s.Hugepages.validate(&p, SettingHugepages)
	p.checkOptional(SettingTHP, s.TransparentHugepages, transparentHugepageModes)
	p.checkOptional(SettingGovernor, s.Governor, Governors)
	p.checkOptional(SettingScratch, s.ScratchFilesystem, ScratchFilesystems)

	p.checkList(SettingControllers, s.CgroupControllers, func(field, name string) { checkChoice(&p, field, name, cgroupControllers...) })
	p.checkList(SettingModules, s.Modules, func(field, name string) {
		if !modulePattern.MatchString(name) {
			p.invalid(field, `is %s, not the name of a kernel module, such as "tcp_bbr"`, quote(name))
		}
	})

	s.validateNICs(&p)
	s.validateIRQAffinity(&p)
	s.validateHook(&p)
	return p
}

func (s *HostSettings) validateNICs(p *problems) {
	if !p.fits("nics", len(s.NICs), maxHostEntries, "entries") {
		return
	}

	for i, nic := range s.NICs {
		field := fmt.Sprintf("nics[%d]", i)
		switch {
		case !interfacePattern.MatchString(nic.Name):
			p.invalid(field+".name", `is %s, not the name of an interface, or %q`, quote(nic.Name), PrimaryNIC)
		case slices.ContainsFunc(s.NICs[:i], func(earlier NICSettings) bool { return earlier.Name == nic.Name }):
			p.add(field+".name", invalid("nic %s is declared twice", quote(nic.Name)))
		case nic.MTU == 0 && nic.RXRing == 0 && nic.TXRing == 0 && len(nic.Offloads) == 0:
			p.invalid(field, "sets nothing; give mtu, offloads, rx_ring or tx_ring")
		}

		if nic.MTU != 0 {
			checkRange(p, field+".mtu", nic.MTU, minMTU, maxMTU)
		}
		checkRange(p, field+".rx_ring", nic.RXRing, 0, maxRing)
		checkRange(p, field+".tx_ring", nic.TXRing, 0, maxRing)
		for _, name := range slices.Sorted(maps.Keys(nic.Offloads)) {
			if !slices.Contains(NICOffloads, name) {
				p.invalid(field+".offloads", "has %s, not one of %s", quote(name), strings.Join(NICOffloads, ", "))
			}
		}
	}
}

func (s *HostSettings) validateIRQAffinity(p *problems) {
	if !p.fits(SettingIRQAffinity, len(s.IRQAffinity), maxHostEntries, "entries") {
		return
	}

	for _, name := range slices.Sorted(maps.Keys(s.IRQAffinity)) {
		if !interruptPattern.MatchString(name) {
			p.invalid(SettingIRQAffinity, `has %s, not the name of an interrupt, or its start and a "*"`, quote(name))
		} else if _, err := NormalCPUList(s.IRQAffinity[name]); err != nil {
			p.invalid(SettingIRQAffinity, "of %s: %v", quote(name), err)
		}
	}
}

func (s *HostSettings) validateHook(p *problems) {
	p.checkFact(SettingOSImage, s.OSImage)
	if !p.fits(SettingHook, len(s.Hook), maxHostEntries, "entries") {
		return
	}

	for _, name := range slices.Sorted(maps.Keys(s.Hook)) {
		if err := ValidateName("hook parameter", name); err != nil {
			p.add(SettingHook, err)
		} else if name == SettingOSImage {
			p.invalid(SettingHook, "has os_image, which is a setting of its own")
		} else {
			p.checkFact(SettingHook+"."+name, s.Hook[name])
		}
	}
}

// checkList checks each element of a list in which none may be repeated.
func (p *problems) checkList(field string, list []string, check func(field, element string)) {
	if !p.fits(field, len(list), maxHostEntries, "entries") {
		return
	}

	for i, element := range list {
		if slices.Contains(list[:i], element) {
			p.invalid(field, "has %s twice", quote(element))
		}
		check(fmt.Sprintf("%s[%d]", field, i), element)
	}
}

func (p *problems) checkOptional(field, value string, choices []string) {
	if value != "" {
		checkChoice(p, field, value, choices...)
	}
}

// NormalCPUList returns a list of CPUs as the kernel writes it: in order, with neighbours joined into ranges.
func NormalCPUList(list string) (string, error) {
	var chosen [maxCPUNumber + 2]bool
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}

		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last || last > maxCPUNumber || len(list) > maxBootArgBytes {
			return "", invalid(`%s is not a list of CPUs from 0 to %d, such as "0-3,8"`, quote(list), maxCPUNumber)
		}
		for cpu := first; cpu <= last; cpu++ {
			chosen[cpu] = true
		}
	}

	var parts []string
	for cpu := 0; cpu <= maxCPUNumber; cpu++ {
		if !chosen[cpu] {
			continue
		}
		part := strconv.Itoa(cpu)
		if more := slices.Index(chosen[cpu:], false) - 1; more > 0 {
			cpu += more
			part += "-" + strconv.Itoa(cpu)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ","), nil
}
