package driver

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// family finds the descendants of some processes without a cgroup. A process belongs if it
//   - carries the family's mark,
//   - is in the session of one of the leaders, or
//   - is a child of a member, or was a member at the last look.
//
// To escape, a process must drop its mark, leave its session and lose its parent, all three.
type family struct {
	marks markRange
	// leaders are those whose sessions have had a member at every look, so their ids are not yet reused.
	leaders []Identity
	// since is when the first leader started. No member is older.
	since uint64
	known map[Identity]bool
}

// A mark is a number in the soft RLIMIT_LOCKS, which Linux has not enforced since
// 2.4. Unlike the environment, which servers overwrite with their titles, it is
// passed on by every fork and exec, and can always be read.
type markRange struct{ first, last uint64 }

// marksPerSandbox leaves room to tell a sandbox's commands from one another.
const marksPerSandbox = 1 << 16

func marksOf(owner, name string) markRange {
	sum := sha256.Sum256([]byte(owner + "/" + name))
	first := (binary.BigEndian.Uint64(sum[:])>>2 | 1<<61) &^ (marksPerSandbox - 1)
	return markRange{first: first, last: first + marksPerSandbox - 1}
}

// marking is held while this process wears a mark for its child to inherit.
var marking sync.Mutex

// withMark leaves the child unmarked on a machine that has a hard limit on locks.
func withMark(mark uint64, fork func() (int, error)) (int, error) {
	marking.Lock()
	defer marking.Unlock()

	var original unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &original) == nil &&
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: original.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &original) }()
	}
	return fork()
}

func (r markRange) carriedBy(pid int) bool {
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, rest, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")

	mark, err := strconv.ParseUint(soft, 10, 64)
	return err == nil && r.first <= mark && mark <= r.last
}

func (f *family) addLeader(leader Identity) {
	if len(f.leaders) == 0 {
		f.since = leader.StartTicks
	}
	f.leaders = append(f.leaders, leader)
}

// maxListings bounds one look at a machine that never stops forking.
const maxListings = 8

// members looks for the family among the processes that list gives.
func (f *family) members(list func() ([]int, error)) ([]Identity, error) {
	var processes []processInfo
	var members []Identity
	seen := map[int]bool{os.Getpid(): true}

	// A member may fork and exit between a listing and its inspection. So finding
	// none counts only when another listing shows nobody new.
	for range maxListings {
		pids, err := list()
		if err != nil {
			return nil, err
		}
		if pids = slices.DeleteFunc(pids, func(pid int) bool { return seen[pid] }); len(pids) == 0 {
			break
		}
		for _, pid := range pids {
			seen[pid] = true
		}

		fresh, err := inspectAll(pids)
		if err != nil {
			return nil, err
		}
		processes = append(processes, fresh...)
		if members = f.among(fresh); len(members) > 0 {
			break
		}
	}

	f.leaders = slices.DeleteFunc(f.leaders, func(leader Identity) bool {
		return !slices.ContainsFunc(processes, func(p processInfo) bool { return p.session == leader.PID })
	})
	f.known = map[Identity]bool{}
	for _, member := range members {
		f.known[member] = true
	}
	return members, nil
}

func (f *family) among(processes []processInfo) []Identity {
	// A stranger with a leader's pid shows that the session had ended.
	f.leaders = slices.DeleteFunc(f.leaders, func(leader Identity) bool {
		info, err := inspect(leader.PID)
		return err == nil && info.Identity != leader
	})

	var members []Identity
	others := map[int][]Identity{}
	for _, p := range processes {
		inSession := slices.ContainsFunc(f.leaders, func(leader Identity) bool { return leader.PID == p.session })
		switch {
		case p.StartTicks < f.since:
		case inSession || f.known[p.Identity] || f.marks.carriedBy(p.PID):
			members = append(members, p.Identity)
		default:
			others[p.parent] = append(others[p.parent], p.Identity)
		}
	}

	for i := 0; i < len(members); i++ {
		members = append(members, others[members[i].PID]...)
	}
	return members
}

// inspectAll leaves out the processes that have exited, and those that /proc hides.
func inspectAll(pids []int) ([]processInfo, error) {
	var alive []processInfo
	for _, pid := range pids {
		info, err := inspect(pid)
		if err != nil && !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if err == nil && !info.dead {
			alive = append(alive, info)
		}
	}
	return alive, nil
}

func allProcesses() ([]int, error) {
	entries, err := os.ReadDir("/proc")

	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}
