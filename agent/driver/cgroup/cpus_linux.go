package cgroup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	topologyDir = "/sys/devices/system/cpu"
	// maxCPUs is as many as unix.CPUSet holds.
	maxCPUs = 1024
)

// cpus are the numbers of hardware threads, in rising order.
type cpus []int

// readCPUs reads a file in the kernel's list format, such as "0-3,8".
func readCPUs(dir, file string) (list cpus, err error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return nil, err
	}

	for part := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == ',' || r == '\n' }) {
		from, to, _ := strings.Cut(part, "-")
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
		if err := cmp.Or(firstErr, lastErr); err != nil {
			return nil, fmt.Errorf("read %s: %w", filepath.Join(dir, file), err)
		}
		for number := first; number <= last; number++ {
			list = append(list, int(number))
		}
	}
	return list, nil
}

func (c cpus) String() string {
	texts := make([]string, len(c))
	for i, number := range c {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ",")
}

func (c cpus) with(other cpus) cpus {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c, other))))
}

func (c cpus) without(other cpus) cpus {
	return slices.DeleteFunc(slices.Clone(c), func(number int) bool { return slices.Contains(other, number) })
}

func (c cpus) within(other cpus) bool { return len(c.without(other)) == 0 }

// ownCPUs returns those that this process may run on.
func ownCPUs() (list cpus, err error) {
	var mask unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &mask); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	for number := range maxCPUs {
		if mask.IsSet(number) {
			list = append(list, number)
		}
	}
	return list, nil
}

// spareCores returns the physical cores that tasks may have to themselves. A thread whose siblings are unknown is a core.
//
// The first core stays shared, as does one that is only partly among all. So do those with fewer
// threads than others: they are a hybrid processor's slow ones, and the servers count cores as alike.
func spareCores(dir string, all cpus) (cores []cpus) {
	most := 0
	for _, number := range all {
		core, err := readCPUs(dir, fmt.Sprintf("cpu%d/topology/thread_siblings_list", number))
		if err != nil || !slices.Contains(core, number) {
			core = cpus{number}
		}
		if core[0] == number && number != all[0] && core.within(all) {
			cores, most = append(cores, core), max(most, len(core))
		}
	}
	return slices.DeleteFunc(cores, func(core cpus) bool { return len(core) < most })
}
