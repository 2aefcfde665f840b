package simtest

import "github.com/twine/twine/agent/reconcile"

// call is one request to the supervisor.
type call struct {
	verb string
	key  reconcile.Key
}

// call drops a request that is in the queue already.
func (a *agent) call(verb string, key reconcile.Key, do func()) {
	asked := call{verb: verb, key: key}
	if a.queued[asked] {
		return
	}

	a.queued[asked] = true
	a.calls.send(a.callee, func() {
		do()
		delete(a.queued, asked)
	})
}

func (a *agent) supervise(effects reconcile.Effects) {
	s := &a.machine.supervisor
	for _, stop := range effects.Stop {
		a.call("stop", stop.Key, func() { s.stop(stop) })
	}

	for _, launch := range effects.Start {
		a.call("start", launch.Key, func() {
			if refusal := s.start(launch); refusal != "" {
				a.step(reconcile.StartFailed{Key: launch.Key, Message: refusal})
			}
		})
	}
	if strike := a.onStart; strike != nil && len(effects.Start) > 0 {
		a.onStart = nil
		strike()
	}

	for _, order := range effects.Suspend {
		a.call("suspend", order.Key, func() { s.suspend(order) })
	}

	for _, key := range effects.Forget {
		a.call("forget", key, func() { s.forget(func(known reconcile.Key) bool { return known == key }) })
	}
	for _, key := range effects.Remove {
		a.call("remove", key, func() {
			s.forget(func(known reconcile.Key) bool { return stayOf(known) == stayOf(key) })
		})
	}
}
