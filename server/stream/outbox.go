package stream

import (
	"sync"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxAcksPerMachine bounds a slow stream's backlog. An agent repeats what is not acknowledged.
const maxAcksPerMachine = 32

// outbox is what a stream has yet to be sent. Adding to it never waits for the stream.
type outbox struct {
	ready chan struct{}

	mutex sync.Mutex
	// changed are the desired sets that may have changed.
	changed map[setID]struct{}
	acks    []*peer.Acks
	// services are the jobs whose members may have changed.
	services map[structs.JobID]struct{}
}

// setID names one of a machine's two desired sets: its owner's, or that of the fleet jobs.
type setID struct {
	machine string
	fleet   bool
}

func (o *outbox) touch(ids ...setID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()

	if o.changed == nil {
		o.changed = map[setID]struct{}{}
	}
	for _, id := range ids {
		o.changed[id] = struct{}{}
	}
	fsm.Signal(o.ready)
}

func (o *outbox) touchService(id structs.JobID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()

	if o.services == nil {
		o.services = map[structs.JobID]struct{}{}
	}
	o.services[id] = struct{}{}
	fsm.Signal(o.ready)
}

func (o *outbox) takeServices() (services map[structs.JobID]struct{}) {
	o.mutex.Lock()
	defer o.mutex.Unlock()

	services, o.services = o.services, nil
	return services
}

func (o *outbox) acknowledge(acks *peer.Acks, machines int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()

	if len(o.acks) < machines*maxAcksPerMachine {
		o.acks = append(o.acks, acks)
		fsm.Signal(o.ready)
	}
}

func (o *outbox) take() (changed map[setID]struct{}, acks []*peer.Acks) {
	o.mutex.Lock()
	defer o.mutex.Unlock()

	changed, acks = o.changed, o.acks
	o.changed, o.acks = nil, nil
	return changed, acks
}
