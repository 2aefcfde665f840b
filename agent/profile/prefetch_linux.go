package profile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// prefetch has the numbers of the CPUs for keys. A value has a digit for each prefetcher, which is 1 if it is disabled.
type prefetch struct{ *machine }

const (
	// prefetchRegister is MSR_MISC_FEATURE_CONTROL of Intel's processors. The msr driver takes an offset for a register's number.
	prefetchRegister = 0x1a4
	// prefetchBits disable the two prefetchers of the second-level cache and the two of the first.
	prefetchBits = 0b1111
)

var errNoRegisters = errors.New("there is no dev/cpu/0/msr; load the msr module at boot")

func (prefetch) traits() traits { return traits{name: structs.SettingPrefetch} }

// can rules out guests, whose hypervisor may take the write and do nothing.
func (p prefetch) can(ctx context.Context, abilities *abilities) {
	obstacle, processor := p.writable("dev/cpu/0/msr", errNoRegisters.Error()), p.readOr("proc/cpuinfo", "")
	switch {
	case !strings.Contains(processor, "GenuineIntel") || strings.Contains(processor, " hypervisor "):
		obstacle = errors.New("it needs an Intel processor, outside a virtual machine")
	case obstacle == nil:
		if _, err := p.read(ctx, "0"); err != nil {
			obstacle = errors.New("the processor has no register for it")
		}
	}
	abilities.note(structs.SettingPrefetch, obstacle)
}

func (p prefetch) want(settings *structs.HostSettings) (entries []entry, _ error) {
	if settings.Prefetch == nil {
		return nil, nil
	}

	disabled := map[bool]string{true: "0000", false: "1111"}[*settings.Prefetch]
	for _, device := range p.glob("dev/cpu/[0-9]*/msr") {
		entries = append(entries, entry{path.Base(path.Dir(device)), disabled})
	}
	if entries == nil {
		return nil, errNoRegisters
	}
	return entries, nil
}

// withRegister reads the register of a CPU, and writes it if change has changed it.
func (p prefetch) withRegister(cpu string, change func(uint64) uint64) (uint64, error) {
	device, err := os.OpenFile(p.path("dev/cpu/"+cpu+"/msr"), os.O_RDWR, 0)
	if err != nil {
		return 0, withoutPath(err)
	}
	defer func() { _ = device.Close() }()

	register := make([]byte, 8)
	if _, err := device.ReadAt(register, prefetchRegister); err != nil {
		return 0, withoutPath(err)
	}
	held := binary.LittleEndian.Uint64(register)
	if next := change(held); next != held {
		_, err = device.WriteAt(binary.LittleEndian.AppendUint64(nil, next), prefetchRegister)
	}
	return held, withoutPath(err)
}

func (p prefetch) read(_ context.Context, cpu string) (string, error) {
	held, err := p.withRegister(cpu, func(held uint64) uint64 { return held })
	return fmt.Sprintf("%04b", held&prefetchBits), err
}

func (p prefetch) apply(_ context.Context, cpu, disabled string) error {
	bits, err := strconv.ParseUint(disabled, 2, 4)
	if err == nil {
		_, err = p.withRegister(cpu, func(held uint64) uint64 { return held&^prefetchBits | bits })
	}
	return err
}

func (p prefetch) undo(ctx context.Context, cpu, disabled string) error {
	return p.apply(ctx, cpu, disabled)
}
