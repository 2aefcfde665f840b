package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

// Open moves its process, so the supervisor's tests cover it with real ones, on v1 and v2.

func TestSettingsStayWithinTheKernelsRanges(t *testing.T) {
	tests := []struct {
		version   string
		resources structs.TaskResources
		want      string
	}{
		{V1, structs.TaskResources{}, "pids.max=8192"},
		{V1, structs.TaskResources{CPU: 1, CPUMax: 1}, "pids.max=8192 cpu.shares=2 cpu.cfs_quota_us=1000"},
		{V2, structs.TaskResources{CPU: 1, CPUMax: 2500}, "pids.max=8192 cpu.weight=1 cpu.max=250000"},
		{V1, structs.TaskResources{CPU: 512 * structs.Core}, "pids.max=8192 cpu.shares=262144"},
		{V2, structs.TaskResources{CPU: 512 * structs.Core}, "pids.max=8192 cpu.weight=10000"},
		{V1, structs.TaskResources{Memory: 4096},
			"pids.max=8192 memory.limit_in_bytes=4096 memory.memsw.limit_in_bytes=4096 memory.swappiness=0"},
		{V2, structs.TaskResources{Memory: 4096}, "pids.max=8192 memory.max=4096 memory.swap.max=0 memory.oom.group=1"},
	}
	for _, test := range tests {
		var got []string
		for _, setting := range settings(test.version, test.resources) {
			got = append(got, setting.file+"="+setting.value)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s %+v: got %v, want %s", test.version, test.resources, got, test.want)
		}
	}
}

func TestLocateOnAHybridMachine(t *testing.T) {
	hierarchies := []hierarchy{
		{mount: "/c/memory", controllers: []string{"memory"}},
		{mount: "/c/cpu,cpuacct", controllers: []string{"cpu", "cpuacct"}},
		{mount: "/c/cpuset", controllers: []string{"cpuset"}},
		{mount: "/c/pids", controllers: []string{"pids"}},
		{mount: "/c/systemd", controllers: []string{"name=systemd"}},
		{mount: "/c/unified"},
	}

	tree := &Tree{name: "t", hierarchies: hierarchies}
	err := tree.locate()
	want := []string{"/c/pids/t/run", "/c/memory/t/run", "/c/cpu,cpuacct/t/run"}
	if err != nil || tree.Version != V1 || !slices.Equal(tree.dirs("run"), want) || len(tree.hierarchies) != 5 {
		t.Errorf("got %+v and error %v, want all but cpuset", tree, err)
	}

	err = (&Tree{hierarchies: hierarchies[1:]}).locate()
	if err == nil || !strings.Contains(err.Error(), "the memory cgroup controller is not available") {
		t.Errorf("got error %v", err)
	}
}

func TestHugepagesAreBesideMemoryWhereverTheKernelCountsThem(t *testing.T) {
	resources := structs.TaskResources{Memory: 16 * structs.MiB, Hugepages: structs.Hugepages{"2MiB": 32}}

	for charges, charged := range map[bool]structs.Bytes{false: 16 * structs.MiB, true: 80 * structs.MiB} {
		dir := t.TempDir()
		for file, value := range map[string]structs.Bytes{"memory.current": charged, "hugetlb.2MB.current": 64 * structs.MiB} {
			if err := os.WriteFile(filepath.Join(dir, file), fmt.Appendln(nil, int64(value)), 0o600); err != nil {
				t.Fatal(err)
			}
		}

		tree := &Tree{Version: V2, memory: dir, chargesHugepages: charges}
		used, err := (&Group{tree: tree}).Memory()
		if limit := tree.Limits(resources).Memory; limit != charged || used != resources.Memory || err != nil {
			t.Errorf("with %s charged, the limit is %s and the use %s: %v", charged, limit, used, err)
		}
	}
}
