package fleet

// How many machines are compared for a task that has found only bad neighbours among the usual few: in all, and in one rack.
const (
	quietLook     = 256
	quietRackLook = 64
)

func (s *search) clashOn(e *entry) int {
	if s.clash == nil {
		return 0
	}
	return s.clash(e.id)
}

// findQuiet is find, with a second and wider look if the first ends beside a bad neighbour.
func (s *search) findQuiet(seed uint64) candidate {
	first, usual := s.find(seed), s.look
	if first.clash == 0 {
		return first
	}

	s.look, s.least = max(usual, quietLook), quietRackLook
	second := s.find(seed)
	s.look, s.least = usual, leastLook

	if second.entry != nil && second.score == first.score && second.crowding <= first.crowding && second.clash < first.clash {
		return second
	}
	return first
}
