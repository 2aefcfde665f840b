package driver

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

const (
	// maxSweeps bounds the passes over a sandbox whose members fork meanwhile.
	maxSweeps = 16
	// forkPatience is how long a fork that is under way may take to show its child.
	forkPatience = time.Second
)

// Yield puts the sandbox last in line for the CPU, and first for the kernel's OOM killer. It comes before its first start.
func (s *Sandbox) Yield() error {
	if s.yields = true; s.group == nil {
		return nil
	}
	if err := s.group.Yield(); err != nil {
		return fmt.Errorf("lower the cgroup's CPU weight: %w", err)
	}
	return nil
}

// StillYields is Yield for a sandbox that has been recovered.
func (s *Sandbox) StillYields() { s.yields = true }

// Hasten lets a sandbox that yields, and is being destroyed, have the CPU to die with.
func (s *Sandbox) Hasten() {
	if s.yields && s.group != nil {
		s.group.Unyield()
	}
}

// ReachedLimit reports whether the sandbox has been at its own memory limit. It stays true after Destroy.
func (s *Sandbox) ReachedLimit() bool {
	return s.reachedLimit.Load() || s.group != nil && s.group.ReachedLimit()
}

// exposeToKiller follows each start, since the score is the whole process's and so cannot be set in the thread that forks.
// A fork copies the score before its child is listed, so one that was under way is left to a second pass.
// A child that escapes both still dies with its cgroup, which is killed whole.
func (s *Sandbox) exposeToKiller() {
	s.raiseScores()
	time.AfterFunc(forkPatience, s.raiseScores)
}

func (s *Sandbox) raiseScores() {
	// This fails only for a process that has gone, or has become another user's.
	_ = s.sweep(func(member Identity) error {
		_ = os.WriteFile("/proc/"+strconv.Itoa(member.PID)+"/oom_score_adj", []byte("1000"), 0)
		return nil
	})
}

// sweep visits each member once, until a listing shows nobody new. It may be called at any time.
func (s *Sandbox) sweep(visit func(Identity) error) (failure error) {
	list, visited := s.Members, map[Identity]bool{}
	if s.group == nil {
		list = func() ([]Identity, error) { return (&family{marks: s.family.marks}).members(allProcesses) }
	}

	for range maxSweeps {
		members, err := list()
		if err != nil {
			return err
		}

		before := len(visited)
		for _, member := range members {
			if visited[member] {
				continue
			}
			visited[member] = true
			if err := visit(member); err != nil {
				failure = err
			}
		}
		if len(visited) == before {
			break
		}
	}
	return failure
}
