package driver

import (
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/twine/twine/agent/driver/cgroup"
)

// metering is a sandbox's count of its traffic, which begins when it is first asked for.
type metering struct {
	mutex sync.Mutex
	// tried says that no meter is to be started any more.
	tried bool
	meter *cgroup.Meter
}

// Traffic returns running totals of what the sandbox's sockets have received and sent.
func (s *Sandbox) Traffic() (received, sent int64, known bool) {
	m := &s.metering
	m.mutex.Lock()
	defer m.mutex.Unlock()

	if !m.tried && s.group != nil {
		m.tried = true
		m.meter, _ = s.group.Meter() // A kernel that cannot count leaves the figure out.
	}
	if m.meter == nil {
		return 0, 0, false
	}
	received, sent, err := m.meter.Read()
	return received, sent, err == nil
}

func (m *metering) end() {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	if m.meter != nil {
		m.meter.Close()
	}
	m.tried, m.meter = true, nil
}

// Storage returns running totals of what the processes, and the children that they have waited for, have read from
// disks and written to them. They fall when a process exits that no member waits for.
func (s *Sandbox) Storage() (read, written int64, known bool) {
	pids, _ := s.pids()
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		if io, err := process.IO(); err == nil {
			read, written, known = read+int64(io.ReadBytes), written+int64(io.WriteBytes), true
		}
	}
	return read, written, known
}

// Stalled returns running totals of the time in which some process waited for each resource.
func (s *Sandbox) Stalled() (cpu, memory, io time.Duration, known bool) {
	if s.group != nil {
		cpu, known = s.group.Stalled("cpu")
		memory, _ = s.group.Stalled("memory")
		io, _ = s.group.Stalled("io")
	}
	return cpu, memory, io, known
}
