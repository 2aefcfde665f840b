package simtest

import (
	"strconv"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/structs"
)

var markDismissed = newMark("a machine that was removed returns with a process")

// planOperator cordons, drains and removes machines during the storm. What is not undone by then stands.
func (w *world) planOperator(storm time.Duration) {
	for range w.number(1, 5) {
		w.after(w.between(3*time.Second, storm), func() {
			selector := structs.MachineSelector{Names: []string{w.victim().name}}
			if all := w.processes(); len(all) > 0 && w.chance(60) {
				selector.Names[0] = oneOf(w, all...).machine.name
			} else if w.chance(20) {
				selector = structs.MachineSelector{Topology: "dc=" + oneOf(w, "east", "west")}
			}

			w.operate(w.closing(selector))
			if w.chance(60) {
				undrain, remove := &root.UndrainMachines{Selector: selector}, &root.RemoveMachines{Selector: selector}
				next := oneOf[root.Command](w, w.closing(selector), undrain, remove)
				w.after(w.outage(), func() { w.operate(next) })
			}
		})
	}

	// Some operators are quick to give up on a machine.
	w.on.committed.add(func(committed *entry) {
		settle, ok := committed.command.(*root.SettleMachines)
		if ok && len(settle.Lost) > 0 && w.chance(25) {
			remove := &root.RemoveMachines{Selector: structs.MachineSelector{Names: []string{settle.Lost[0].Machine}}}
			w.after(w.upTo(5*time.Second), func() { w.operate(remove) })
		}
	})
}

func (w *world) closing(selector structs.MachineSelector) root.Command {
	request := structs.DrainMachinesRequest{CordonMachinesRequest: structs.CordonMachinesRequest{MachineSelector: selector}}
	if w.chance(25) {
		return &root.CordonMachines{Request: request.CordonMachinesRequest}
	}

	if request.NoDeadline = w.chance(40); !request.NoDeadline {
		request.Deadline = new(oneOf(w, seconds(0, 3, 10, 40)...))
	}
	return &root.DrainMachines{Request: request}
}

// operate sends a command through any server, once: whether it arrives is left to chance.
func (w *world) operate(command root.Command) {
	if !w.trouble.healed {
		w.tellRoot(command)
		w.faultSoon()
	}
}

func (w *world) tellRoot(command root.Command) {
	s, origin := oneOf(w, w.servers...), fsm.Origin{Key: "operator-" + strconv.Itoa(w.fired)}
	s.life.after(0, func() { s.root.proposeWithin(s.life, writeTimeout, newProposal(origin, command), func([]byte) {}) })
}

// dismiss is all that the agent of a removed machine gets from a server. There are no fleet jobs here.
func (s *server) dismiss(a *agent) {
	for range a.machine.processes() {
		s.w.mark(markDismissed)
	}

	desired := stream.Dismissal(s.rootStore.State(), a.machine.id)[0]
	s.w.network.send(&s.host, a.life, func() { a.receive(desired) })
}
