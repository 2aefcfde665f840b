package cgroup

import (
	"errors"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
)

// Meter counts the bytes of the IP packets that a group's sockets send and receive. No controller does that
// for a task on the host's network, so a BPF program does. The kernel removes it when this process ends.
type Meter struct {
	counts *ebpf.Map
	links  []link.Link
}

// directions are in the order of a Meter's counts.
var directions = []ebpf.AttachType{ebpf.AttachCGroupInetIngress, ebpf.AttachCGroupInetEgress}

// Meter starts one at zero.
func (g *Group) Meter() (*Meter, error) {
	if g.tree.unified == "" {
		return nil, errors.ErrUnsupported
	}
	counts, err := ebpf.NewMap(&ebpf.MapSpec{Name: "twine_traffic", Type: ebpf.Array, KeySize: 4, ValueSize: 16, MaxEntries: 1})
	if err != nil {
		return nil, err
	}

	meter := &Meter{counts: counts}
	for slot, direction := range directions {
		if err := meter.attach(filepath.Join(g.tree.unified, g.name), slot, direction); err != nil {
			meter.Close()
			return nil, err
		}
	}
	return meter, nil
}

func (m *Meter) attach(dir string, slot int, direction ebpf.AttachType) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "twine_traffic", Type: ebpf.CGroupSKB, AttachType: direction,
		Instructions: asm.Instructions{
			asm.LoadMem(asm.R2, asm.R1, 0, asm.Word), // The packet's length is the first field of __sk_buff.
			asm.LoadMapValue(asm.R1, m.counts.FD(), uint32(8*slot)),
			asm.StoreXAdd(asm.R1, asm.R2, asm.DWord),
			asm.Mov.Imm(asm.R0, 1), // It lets every packet pass.
			asm.Return(),
		},
	})
	if err != nil {
		return err
	}
	defer func() { _ = program.Close() }()

	attached, err := link.AttachCgroup(link.CgroupOptions{Path: dir, Program: program, Attach: direction})
	if err == nil {
		m.links = append(m.links, attached)
	}
	return err
}

// Read returns the running totals.
func (m *Meter) Read() (received, sent int64, err error) {
	var counts [2]int64
	err = m.counts.Lookup(uint32(0), &counts)
	return counts[0], counts[1], err
}

// Close ends the counting.
func (m *Meter) Close() {
	for _, attached := range m.links {
		_ = attached.Close()
	}
	_ = m.counts.Close()
}
