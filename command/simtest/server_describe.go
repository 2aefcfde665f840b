package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
)

const describeRetry = 2 * time.Second

var markFactsContested = newMark("a stream puts right the facts that another has stored")

// describe keeps root's record in line with the agent's facts. After the hello, each try waits for a heartbeat.
func (s *session) describe(description broker.Description) {
	server, changed, busy := s.server, make(chan struct{}, 1), false
	server.rootStore.Watch(untilDropped, changed, fsm.Change{Topic: broker.TopicMachine, Name: s.machine.id})

	var look func(saidHello bool)
	look = func(saidHello bool) {
		record := server.rootStore.State().Machines.Get(s.machine.id)
		if busy = record != nil && !record.Matches(description); !busy {
			return
		}

		register := func() {
			command := &root.RegisterMachine{
				ID: record.ID, KeyID: record.KeyID, Revision: record.Revision, Description: description,
			}
			server.w.markIf(!saidHello, markFactsContested)
			server.root.propose(s.life, newProposal(fsm.Origin{}, command), func([]byte) {
				s.life.after(describeRetry, func() { look(false) })
			})
		}
		if saidHello {
			register()
		} else {
			s.onBeat = register
		}
	}

	look(true)
	server.addLoop(s.life, func() {
		if !busy && signalled(changed) {
			look(false)
		}
	})
}
