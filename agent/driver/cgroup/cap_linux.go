package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// noQuota is how v1 says that there is none. On v2 that is "max".
	noQuota = -1
	// leastQuota is the least that the kernel takes, in microseconds.
	leastQuota = 1000
)

var quotaFiles = map[string]string{V1: "cpu.cfs_quota_us", V2: "cpu.max"}

func quotaOf(cpu structs.CPU) int64 {
	if cpu <= 0 {
		return noQuota
	}
	return max(scale(cpu, periodMicroseconds), leastQuota)
}

// CapCPU holds the group to limit, or to its own limit if that is lower. Zero is none.
func (g *Group) CapCPU(limit, own structs.CPU) error {
	if limit <= 0 || own > 0 && own < limit {
		limit = own
	}

	dir, quota := filepath.Join(g.tree.cpu, g.name), quotaOf(limit)
	if quota == g.quota() {
		return nil
	}

	if g.tree.Version == V1 {
		liftQuotasAbove(filepath.Join(dir, delegatedGroup), quota)
	}

	// A container repeats its run's own limit, and v1 refuses a quota that is lower than one beneath it.
	repeated := g.tree.Version == V1 && own > 0
	if repeated {
		if err := g.setContainerQuotas(dir, noQuota); err != nil {
			return err
		}
	}
	if err := g.setQuota(dir, quota); err != nil || !repeated || quota != quotaOf(own) {
		return err
	}
	return g.setContainerQuotas(dir, quota)
}

// Throttling returns the cap in force, which is 0 unless it is below the group's
// own limit, and the length of all the periods in which the group has run out of quota.
func (g *Group) Throttling(own structs.CPU) (limit structs.CPU, throttled time.Duration) {
	quota := g.quota()
	if quota != noQuota && quota != quotaOf(own) {
		limit = structs.CPU(quota * int64(structs.Core) / periodMicroseconds)
	}

	periods := counter(filepath.Join(g.tree.cpu, g.name), "cpu.stat", "nr_throttled")
	return limit, time.Duration(periods*periodMicroseconds) * time.Microsecond
}

func (g *Group) quota() int64 {
	content, _ := os.ReadFile(filepath.Join(g.tree.cpu, g.name, quotaFiles[g.tree.Version]))
	text, _, _ := strings.Cut(strings.TrimSpace(string(content)), " ")
	if quota, err := strconv.ParseInt(text, 10, 64); err == nil {
		return quota
	}
	return noQuota
}

func (g *Group) setQuota(dir string, quota int64) error {
	text := strconv.FormatInt(quota, 10)
	if quota == noQuota && g.tree.Version == V2 {
		text = "max"
	}
	return write(dir, quotaFiles[g.tree.Version], text)
}

func (g *Group) setContainerQuotas(dir string, quota int64) error {
	for _, name := range subgroups(dir) {
		if !strings.HasPrefix(name, ContainerPrefix) {
			continue
		}
		if err := g.setQuota(filepath.Join(dir, name), quota); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
