package fleet

// Vetter holds given machines against a request's rules, for a caller that makes room by other
// means. It is good until the Index serves another request.
type Vetter struct{ search *search }

// Vet returns the Vetter of a request.
func (x *Index) Vet(request *Request) Vetter { return Vetter{x.newSearch(request)} }

// Passes reports whether the machine is up, and the hard rules allow it one more of the job's tasks.
func (v Vetter) Passes(id string) bool {
	s, e := v.search, v.search.index.entries[id]
	if e == nil || e.room.Down || !s.layout.rules.allow(e.machine()) {
		return false
	}

	last := len(s.layout.even) - 1
	for level := range last {
		if _, held := s.domainOf(level, e).counts(s.request); held >= s.limits[level] {
			return false
		}
	}
	_, held := e.counts(s.request)
	return held < s.limits[last]
}

// Crowding returns how many of the job's tasks are on the machine.
func (v Vetter) Crowding(id string) int {
	live, _ := v.search.index.entries[id].counts(v.search.request)
	return int(live)
}

// Reserve takes a task's room on a machine whether or not that is free yet, so that nothing else gets it.
func (v Vetter) Reserve(id string, ports, gpus []int) {
	s, e := v.search, v.search.index.entries[id]
	s.index.setRoom(e, e.room.Taking(s.spec, ports, gpus))
	s.count(e, 1, 1)
}
