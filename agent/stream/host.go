package stream

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// farewellWait bounds how long a reboot waits for the servers to hear of it.
const farewellWait = 10 * time.Second

// hostNews is what the stream says of the host profile.
type hostNews struct {
	mutex     sync.Mutex
	status    *structs.HostStatus
	abilities structs.HostAbilities

	// Each of these holds one signal at most. Changed is for whoever speaks to the servers, and heard says that they know of a reboot.
	changed, heard chan struct{}
}

func newHostNews(abilities structs.HostAbilities) *hostNews {
	return &hostNews{abilities: abilities, changed: make(chan struct{}, 1), heard: make(chan struct{}, 1)}
}

func (h *hostNews) get() (*structs.HostStatus, structs.HostAbilities) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.status, h.abilities
}

func rebooting(status *structs.HostStatus) bool {
	return status != nil && status.State == structs.HostRebooting
}

// SetHost gives the status for heartbeats, and sends one at once if that is news. While the
// status is rebooting, the stream says so, takes its leave, and stays away.
func (s *Stream) SetHost(status *structs.HostStatus) {
	h := s.host
	h.mutex.Lock()
	defer h.mutex.Unlock()

	if status == nil || h.status != nil && *status == *h.status {
		return
	}
	h.status = status
	mailbox.Ring(h.changed)
}

// SetAbilities opens a new stream if they are news, since facts travel in the Hello.
func (s *Stream) SetAbilities(abilities structs.HostAbilities) {
	h := s.host
	h.mutex.Lock()
	defer h.mutex.Unlock()

	if !reflect.DeepEqual(abilities, h.abilities) {
		s.config.Logger.Info("what a host profile can change here is no longer the same; connecting anew to say so")
		h.abilities = abilities
		mailbox.Ring(h.changed)
	}
}

// AwaitFarewell returns once the servers know of the reboot, or have had time enough to learn of it.
func (s *Stream) AwaitFarewell(ctx context.Context) {
	select {
	case <-s.host.heard:
	case <-ctx.Done():
	case <-time.After(farewellWait):
		s.config.Logger.Warn("no server has heard that the machine is about to reboot")
	}
}

// stayAway waits out a reboot that the servers know of. A heartbeat would tell them that the machine is back.
func (s *Stream) stayAway(ctx context.Context) {
	mailbox.Ring(s.host.heard)
	for status, _ := s.host.get(); rebooting(status) && ctx.Err() == nil; status, _ = s.host.get() {
		select {
		case <-s.host.changed:
		case <-ctx.Done():
		}
	}

	mailbox.Drop(s.host.heard) // Nobody waited for it, and it must not pass for the next.
}

func (s *Stream) sayGoodbye(conn *peer.Conn) error {
	return conn.Send(peer.AgentMessage{Goodbye: &peer.Goodbye{Machine: s.config.Hello.Machine}}, goodbyeWait)
}
