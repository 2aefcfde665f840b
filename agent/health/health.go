// Package health checks the machine itself: its disk, its clock, and whatever an operator's script looks at.
// It only finds faults. What follows from them is root's to decide, and it knows nothing of tasks.
package health

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// The defaults of a Config.
const (
	DefaultInterval    = structs.Duration(10 * time.Second)
	DefaultMinFreeDisk = 100 * structs.MiB
	DefaultMaxSkew     = structs.Duration(5 * time.Second)
)

// Config says what to check. A check whose field is zero is left out, and with no Interval all are.
type Config struct {
	Interval structs.Duration
	// MinFreeDisk is of the file system of the agent's directory. That it can be written is checked even without.
	MinFreeDisk structs.Bytes
	MaxSkew     structs.Duration
	Script      string
}

// Monitor runs the checks.
type Monitor struct {
	config Config
	dir    string
	logger hclog.Logger
	// skew is how far the clock was ahead of a server's at the last heartbeat, or nil if that has been checked.
	skew atomic.Pointer[time.Duration]

	mutex    sync.Mutex
	verdicts []verdict
}

// check returns a fault, or one with no reason. It is not known when the check could not be made.
type check func(context.Context) (_ structs.Fault, known bool)

// New returns a Monitor for the agent whose directory is dir.
func New(config Config, dir string, logger hclog.Logger) *Monitor {
	m := &Monitor{config: config, dir: dir, logger: logger}
	m.verdicts = make([]verdict, len(m.checks()))
	return m
}

func (m *Monitor) checks() (checks []check) {
	if m.config.Interval == 0 {
		return nil
	}

	checks = append(checks, m.checkDisk)
	if m.config.MaxSkew > 0 {
		checks = append(checks, m.checkClock)
	}
	if m.config.Script != "" {
		checks = append(checks, m.checkScript)
	}
	return checks
}

// Run checks until ctx ends. Each check has its own pace, so one that hangs delays no other.
func (m *Monitor) Run(ctx context.Context) {
	var running sync.WaitGroup
	for i, check := range m.checks() {
		running.Go(func() {
			for tick := time.Tick(m.config.Interval.Std()); ctx.Err() == nil; {
				if fault, known := check(ctx); known && ctx.Err() == nil {
					m.note(i, fault)
				}
				select {
				case <-ctx.Done():
				case <-tick:
				}
			}
		})
	}
	running.Wait()
}

func (m *Monitor) note(check int, fault structs.Fault) {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	fault.Reason = printable(fault.Reason)
	switch changed := m.verdicts[check].observe(fault); {
	case changed && fault.Reason != "":
		m.logger.Warn("this machine fails a health check", "check", fault.Check, "reason", fault.Reason)
	case changed:
		m.logger.Info("this machine passes a health check again", "check", fault.Check)
	}
}

// Health returns what a heartbeat is to say. It is nil until each check has a verdict,
// so that restarting the agent does not put a faulty machine back in service.
func (m *Monitor) Health() *peer.Health {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	health := &peer.Health{}
	for _, each := range m.verdicts {
		if !each.reached {
			return nil
		}
		if each.fault.Reason != "" {
			health.Faults = append(health.Faults, each.fault)
		}
	}
	return health
}

// printable makes a text one short line that cannot steer a terminal.
func printable(text string) string {
	text = peer.OneLine(text)
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), structs.MaxReasonBytes)], ""))
}
