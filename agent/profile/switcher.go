package profile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// Listener hears of the machine's standing, from the goroutine of Run.
type Listener interface {
	HostChanged(reconcile.Host)
	// AbleTo gets the Abilities now and then, since an operator may install a kernel while the agent runs.
	AbleTo(structs.HostAbilities)
	// AwaitFarewell follows a status of rebooting. It returns once the servers know of that, or cannot be told.
	AwaitFarewell(ctx context.Context)
}

// Switcher owns a machine's host settings.
type Switcher struct {
	machine *machine
	// kinds are in the order of applying. Those that reboot come first, since a reboot undoes the others.
	kinds []kind
	boot  string
	asked chan reconcile.Switch

	now  func() time.Time
	save func([]byte) error
	// rebootWait is how long a reboot that was asked for may take to end the agent.
	rebootWait time.Duration

	// sweeping is held while the scratch device is cleared of an earlier owner's files.
	sweeping sync.Mutex

	// The rest belongs to the goroutine of Run.
	listener Listener
	record   record
	saved    []byte
	// rebooting says that this process has announced a reboot.
	rebooting bool
	// unmended counts the checks in a row that could not put the settings right.
	unmended int
	// bootFiles are those that were last seen in /boot.
	bootFiles []string
}

// Open reads what is stored. It changes nothing on the machine.
func Open(config Config) (*Switcher, error) {
	m, err := newMachine(config)
	if err != nil {
		return nil, err
	}

	s := &Switcher{
		machine: m, kinds: kindsOf(m), boot: m.bootID(), asked: make(chan reconcile.Switch, 1),
		now: time.Now, save: m.saveRecord, rebootWait: 10 * time.Minute, bootFiles: m.glob("boot/*"),
	}
	m.original = func(kind, key string) (string, bool) {
		if found := s.record.find(kind, key); found != nil {
			return found.Value, true
		}
		return "", false
	}

	if s.record, err = m.loadRecord(); err != nil {
		return nil, err
	}
	s.saved = s.encode()
	return s, nil
}

// Host returns how the machine stands. Once Run has begun, only the Listener is told.
func (s *Switcher) Host() reconcile.Host {
	host := reconcile.Host{Generation: s.record.Generation, Status: s.record.Status}
	switch {
	case s.rebooting:
		host.Status.State = structs.HostRebooting
	case s.isWhole():
		host.InForce = s.record.Have.Hash()
	}
	if host.Status.State != structs.HostFailed {
		host.Status.Reason = ""
	}
	return host
}

func (s *Switcher) isWhole() bool {
	return s.record.Status.State != structs.HostSwitching && !s.record.Status.Unsound && s.record.HaveBootID == s.boot
}

// Ask hands Run a switch. The caller has had the answer to the one before, so it never waits.
func (s *Switcher) Ask(next reconcile.Switch) { s.asked <- next }

// Run finishes what the last agent left undone, and then switches and mends until ctx ends.
func (s *Switcher) Run(ctx context.Context, listener Listener) {
	s.listener = listener
	s.resume(ctx)

	checks, surveys, looks := time.Tick(checkInterval), time.Tick(abilityInterval), time.Tick(bootInterval)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next := <-s.asked:
			s.begin(ctx, next)
		case <-checks:
			s.check(ctx)
		case <-surveys:
			s.report(ctx)
		case <-looks:
			s.watchBoot(ctx)
		}
	}
}

// GiveBack follows Run, and leaves nothing of an ephemeral agent behind.
// One that starts from the same dir applies its profile again.
func (s *Switcher) GiveBack(ctx context.Context) {
	if len(s.record.Originals) == 0 {
		return
	}

	s.record.HaveBootID = ""
	err := s.flush()
	for _, k := range slices.Backward(s.kinds) {
		if !k.traits().reboots {
			err = cmp.Or(err, s.undoUnwanted(ctx, k, nil))
		}
	}
	if err = cmp.Or(err, s.flush()); err != nil {
		s.machine.Logger.Warn("the machine has not got all its own settings back", "error", err)
	}
}

func (s *Switcher) encode() []byte {
	content, err := json.MarshalIndent(&s.record, "", "  ")
	if err != nil {
		panic(err) // A record holds nothing that JSON cannot express.
	}
	return content
}

// flush makes the record durable, if it has changed.
func (s *Switcher) flush() error {
	content := s.encode()
	if bytes.Equal(content, s.saved) {
		return nil
	}

	err := s.save(content)
	if err == nil {
		s.saved = content
	}
	return err
}

// publish stores the standing and tells of it. What is in force is so whatever the disk says, and the next check stores it.
func (s *Switcher) publish() {
	if err := s.flush(); err != nil {
		s.machine.Logger.Error(err.Error())
	}
	s.listener.HostChanged(s.Host())
}

// oneLine makes the words of the kernel or a program fit for a status.
func oneLine(text string) string {
	text = peer.OneLine(text)

	if len(text) > structs.MaxHostReasonBytes {
		text = strings.ToValidUTF8(text[:structs.MaxHostReasonBytes-len("...")], "") + "..."
	}
	return text
}
