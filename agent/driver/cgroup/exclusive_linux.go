package cgroup

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twine/twine/structs"
)

// exclusive is the cores that groups have to themselves. While there are none, no group is given a cpuset.
// The groups' own cpusets are the only record, which therefore lasts exactly as long as their processes.
type exclusive struct {
	cpusets cpusets
	// refusal says why no group can have any.
	refusal error
	// all are the threads that groups run on, and spare the cores that may be taken from the others.
	all   cpus
	spare []cpus

	mu   sync.Mutex
	held map[string]cpus
}

// open must come before the tree drops the hierarchies that have none of its limits.
func (e *exclusive) open(tree string, hierarchies []hierarchy) {
	e.held = map[string]cpus{}
	if e.cpusets, e.refusal = findCpusets(tree, hierarchies); e.refusal != nil {
		return
	}
	if e.all, e.refusal = ownCPUs(); e.refusal != nil {
		return
	}
	if e.spare = spareCores(topologyDir, e.all); len(e.spare) == 0 {
		e.refusal = errors.New("the machine has no physical core besides the one that stays shared")
	}
}

func (e *exclusive) offer() structs.ExclusiveCores {
	if len(e.spare) == 0 {
		return structs.ExclusiveCores{}
	}
	return structs.ExclusiveCores{Count: len(e.spare), Threads: len(e.spare[0])}
}

// shared returns the threads that no group holds.
func (e *exclusive) shared() cpus {
	left := e.all
	for _, taken := range e.held {
		left = left.without(taken)
	}
	return left
}

// pick takes the last cores that are free, since the kernel's own work gathers on the first.
func (e *exclusive) pick(cpu structs.CPU) (picked cpus, err error) {
	shared, needed := e.shared(), e.offer().For(cpu)
	free := slices.DeleteFunc(slices.Clone(e.spare), func(core cpus) bool { return !core.within(shared) })
	if len(free) < needed {
		return nil, fmt.Errorf("it needs %d exclusive cores, and the machine has %d left", needed, len(free))
	}

	for _, core := range free[len(free)-needed:] {
		picked = picked.with(core)
	}
	return picked, nil
}

// ExclusiveCores returns what the tree can give to single groups, or why that is nothing.
func (t *Tree) ExclusiveCores() (structs.ExclusiveCores, error) {
	return t.exclusive.offer(), t.exclusive.refusal
}

// takeCores gives a new group cores of its own if it asks for them, and has every other group off them when it returns.
func (g *Group) takeCores(resources structs.TaskResources) (err error) {
	e := &g.tree.exclusive
	if !resources.Exclusive {
		return g.Confine()
	}
	if e.refusal != nil {
		return fmt.Errorf("it cannot have exclusive cores: %w", e.refusal)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	picked, err := e.pick(resources.CPU)
	if err != nil {
		return err
	}
	e.held[g.name] = picked
	return g.tree.confineAll()
}

// freeCores is for a group that has been removed.
func (g *Group) freeCores() error {
	e := &g.tree.exclusive
	e.mu.Lock()
	defer e.mu.Unlock()

	// It may have been given a cpuset anew while it was being removed.
	if err := e.cpusets.remove(g.name); err != nil || e.held[g.name] == nil {
		return err
	}
	delete(e.held, g.name)

	// A group that this fails for only keeps to fewer cores than it might, until the next change.
	_ = g.tree.confineAll()
	return nil
}

// RecoverCores finds the cores that an earlier process gave to the named groups. It must come before any group is made or removed.
func (t *Tree) RecoverCores(names []string) error {
	e := &t.exclusive
	if e.refusal != nil {
		return nil
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range names {
		if held := e.cpusets.of(name); len(held) > 0 {
			e.held[name] = held
		}
	}
	return t.confineAll()
}

// Confine keeps the group to the cores that it may use. It must follow each start of a process, during which those may have changed.
func (g *Group) Confine() error {
	e := &g.tree.exclusive
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.held) == 0 {
		return nil
	}
	return g.confine(e.shared())
}

// confineAll needs mu.
func (t *Tree) confineAll() (err error) {
	e := &t.exclusive
	if len(e.held) > 0 {
		if err := e.cpusets.enable(); err != nil {
			return fmt.Errorf("turn on the cpuset controller: %w", err)
		}
	}

	shared := e.shared()
	for _, name := range subgroups(t.pids) {
		if name != selfGroup && (len(e.held) > 0 || len(e.cpusets.of(name)) > 0) {
			err = errors.Join(err, (&Group{tree: t, name: name}).confine(shared))
		}
	}
	return err
}

func (g *Group) confine(shared cpus) error {
	e := &g.tree.exclusive
	allowed := e.held[g.name]
	if allowed == nil {
		allowed = shared
	}
	if err := e.cpusets.set(g, allowed); err != nil && !isGone(err) {
		return fmt.Errorf("keep %s to the cores %s: %w", g.name, allowed, err)
	}
	return nil
}
