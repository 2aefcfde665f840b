package simtest

// hooks are the moments at which invariants look.
type hooks struct {
	// committed is an entry's first application, and changed is what it did to one entitlement.
	committed hook[*entry]
	changed   hook[*change]
	// applied is a replica that has applied entries again, and restored is one that has read a snapshot.
	applied  hook[replay]
	restored hook[*replica]

	// moved is a step of a hand-off.
	moved hook[move]
	// migrated is a step of a migration.
	migrated hook[migrationMove]

	// planned and judged are a leader's decisions, before they reach the log.
	planned hook[planning]
	judged  hook[judging]
	// rescaled is such a decision of the autoscaler.
	rescaled hook[rescaling]
	// approved is a controller's yes, before its answer is on its way.
	approved hook[approval]
	// chosen is its answer to a notice, for one task.
	chosen hook[choice]
	// copied is an application scheduler's copy of the state, as it catches up.
	copied hook[copied]
	// answered is a write whose user has had an answer.
	answered hook[*write]

	// started is a new process, stopped is one that its agent has asked to stop, and
	// ended is a run whose exit the supervisor has recorded.
	started hook[*run]
	stopped hook[*run]
	ended   hook[*run]
	// suspended is a process that has just been frozen or thawed.
	suspended hook[*run]

	// reshaped is a machine whose settings have just changed.
	reshaped hook[*machine]
	// volume is a directory that an agent has just made or deleted.
	volume hook[volumeChange]

	// healed may let time pass, and tells waited now and then what is still going on. After it comes finished.
	waited   hook[string]
	healed   hook[struct{}]
	finished hook[struct{}]
}

type hook[T any] []func(T)

func (h *hook[T]) add(watch func(T)) { *h = append(*h, watch) }

func (h *hook[T]) fire(value T) {
	for _, watch := range *h {
		watch(value)
	}
}
