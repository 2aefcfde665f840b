package structs

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var labelNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`)

// Validate checks that the facts are of a bounded size and safe to show.
func (f Facts) Validate() error {
	var p problems
	p.add("topology", f.Topology.validate())
	p.add("labels", ValidateLabels(f.Labels))
	checkRange(&p, "capacity.cpu", f.Capacity.CPU, 0, MaxCPU)
	checkRange(&p, "capacity.memory", f.Capacity.Memory, 0, MaxMemory)
	checkRange(&p, "volume_space", f.VolumeSpace, 0, MaxVolumeSpace)
	p.add("power", f.Power.Validate())
	p.add("capacity.custom", f.Capacity.Custom.validate())
	p.add("gpus", ValidateGPUs(f.GPUs))
	if whole := GPU(len(f.GPUs)) * WholeGPU; f.Capacity.GPU != whole {
		p.invalid("capacity.gpu", "is %s, but the machine lists %s devices", f.Capacity.GPU, whole)
	}
	if f.Type != "" {
		p.add("type", ValidateMachineType(f.Type))
	}

	f.ExclusiveCores.validate(&p)
	f.Host.validate(&p)
	p.checkFact("arch", f.Arch)
	p.checkFact("kernel", f.Kernel)
	p.checkFact("cpu_model", f.CPUModel)
	p.checkFact("cgroups", f.Cgroups)
	p.checkFact("runc", f.Runc)
	p.checkFact("version", f.Version)
	if p.fits("warnings", len(f.Warnings), maxFactWarnings, "entries") {
		for _, warning := range f.Warnings {
			p.checkFact("warnings", warning)
		}
	}

	if p.fits("addresses", len(f.Addresses), maxAddresses, "entries") {
		for _, address := range f.Addresses {
			p.checkFact("addresses", address)
			if _, err := netip.ParseAddr(address); err != nil {
				p.invalid("addresses", "has %s, which is not an IP address", quote(address))
			}
		}
	}
	return p.first()
}

// ValidateMachineType checks the name of a type of machine, such as "gen5" or "m7i.large".
func ValidateMachineType(name string) error {
	return validateHostName("machine type", name, MaxNameLength)
}

// ValidateLabels checks the labels of a machine.
func ValidateLabels(labels map[string]string) error {
	var p problems
	if !p.fits("labels", len(labels), maxLabels, "entries") {
		return p.first()
	}

	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if len(name) > MaxFactBytes || !labelNamePattern.MatchString(name) {
			return invalid(`label name %s must be at most %d letters, digits, ".", "/", "-" and "_", `+
				"and start with a letter or digit", quote(name), MaxFactBytes)
		}
		p.checkFact("labels."+name, labels[name])
	}
	return p.first()
}

func (p *problems) checkFact(field, text string) {
	if !p.fits(field, len(text), MaxFactBytes, "bytes") {
		return
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		p.invalid(field, "is %s, which has a character that cannot be printed", quote(text))
	}
}
