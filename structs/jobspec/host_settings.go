package jobspec

import (
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

// settingFields are the host settings of a profile block.
func settingFields(settings *structs.HostSettings) []field {
	return []field{
		attribute(structs.SettingKernel, &settings.Kernel, nonZero(kernelRelease)),
		attribute(structs.SettingBootArgs, &settings.BootArgs, texts(`["mitigations=auto", "nosmt"]`)),
		attribute(structs.SettingSysctl, &settings.Sysctl, mapOf(`{ "net.core.somaxconn" = 8192 }`, unknownAs(cty.Zero, sysctlValue))),
		attribute(structs.SettingHugepages, &settings.Hugepages, hugepages),
		attribute(structs.SettingTHP, &settings.TransparentHugepages, nonZero(text)),
		attribute(structs.SettingTurbo, &settings.Turbo, pointer(boolean)),
		attribute(structs.SettingGovernor, &settings.Governor, nonZero(text)),
		attribute(structs.SettingPrefetch, &settings.Prefetch, pointer(boolean)),
		attribute(structs.SettingControllers, &settings.CgroupControllers, texts(`["cpuset", "io"]`)),
		attribute(structs.SettingModules, &settings.Modules, texts(`["tcp_bbr"]`)),
		attribute(structs.SettingIRQAffinity, &settings.IRQAffinity, mapOf(`{ "eth0-*" = "0-3" }`, unknownAs(cty.Zero, text))),
		attribute(structs.SettingScratch, &settings.ScratchFilesystem, nonZero(text)),
		attribute(structs.SettingOSImage, &settings.OSImage, nonZero(text)),
		attribute(structs.SettingHook, &settings.Hook, mapOf(`{ raid = "stripe" }`, text)),

		namedBlocks(structs.SettingNIC, "nics", &settings.NICs, nicFields),
	}
}

func nicFields(nic *structs.NICSettings, name string) []field {
	nic.Name = name
	return []field{
		attribute("mtu", &nic.MTU, nonZero(wholeNumber)),
		attribute("offloads", &nic.Offloads, mapOf(`{ gro = false }`, boolean)),
		attribute("rx_ring", &nic.RXRing, nonZero(wholeNumber)),
		attribute("tx_ring", &nic.TXRing, nonZero(wholeNumber)),
	}
}

// kernelRelease refuses a number, since 6.10 would be read as 6.1.
func kernelRelease(value cty.Value) (string, error) {
	if value.Type() == cty.Number {
		return "", errors.New(`a release goes in quotes, such as "6.12"`)
	}
	return text(value)
}

// sysctlValue writes a boolean as the kernel does.
func sysctlValue(value cty.Value) (string, error) {
	switch {
	case value.Type() != cty.Bool:
		return text(value)
	case value.True():
		return "1", nil
	}
	return "0", nil
}
