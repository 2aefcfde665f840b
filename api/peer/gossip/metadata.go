package gossip

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
)

// startedBytes is the length of the start time that leads the metadata on the
// wire. It tells a member's present address from one that it has left.
const startedBytes = 8

// metadata is the memberlist.Delegate that serves this member's metadata.
type metadata struct {
	started []byte

	mutex sync.Mutex
	value []byte
}

// set refuses what is too long, since memberlist would panic on it.
func (m *metadata) set(value []byte) (changed bool, err error) {
	if len(value) > MaxMeta {
		return false, fmt.Errorf("gossip metadata has %d bytes, and the limit is %d", len(value), MaxMeta)
	}

	m.mutex.Lock()
	defer m.mutex.Unlock()
	changed = !bytes.Equal(m.value, value)
	m.value = bytes.Clone(value)
	return changed, nil
}

func (m *metadata) NodeMeta(int) []byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Concat(m.started, m.value)
}

// Members exchange nothing but their metadata.

func (*metadata) NotifyMsg([]byte)                {}
func (*metadata) GetBroadcasts(int, int) [][]byte { return nil }
func (*metadata) LocalState(bool) []byte          { return nil }
func (*metadata) MergeRemoteState([]byte, bool)   {}
