package simtest

import "cmp"

var markRevived = newMark("a rebooted machine starts a task again, once it is confirmed")

// watchReboots checks that a machine starts nothing before a server has spoken to it in
// this boot, and then nothing that was taken from it before the boot.
func watchReboots(v invariant) {
	v.on.started.add(func(r *run) {
		m, past := r.machine, v.ledger.of(r)
		if !m.confirmed {
			v.fail("%s starts %v before any server has confirmed it in this boot", m.name, r.Key)
		}
		if taken := cmp.Or(past.stopped, past.ended); taken != 0 && taken <= m.bootSerial {
			v.fail("%s starts %v, which entry %d took from it before it booted", m.name, r.Key, taken)
		}
		v.markIf(m.boots > 1 && past.placed <= m.bootSerial, markRevived)
	})
}
