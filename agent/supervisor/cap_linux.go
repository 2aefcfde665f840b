package supervisor

import (
	"cmp"
	"fmt"

	"github.com/twine/twine/structs"
)

func (s *server) capCPU(caps []Cap) (first error) {
	for _, each := range caps {
		if r, err := s.find(each.Key); err == nil {
			first = cmp.Or(first, r.capCPU(each.CPU))
		}
	}
	return first
}

// capCPU leaves a run alone until its last container has started, since on v1 runc cannot make one under a lower quota than its own.
func (r *run) capCPU(limit structs.CPU) error {
	if _, admitted := r.admitExec(); !admitted {
		return nil
	}
	defer r.execs.Add(-1)

	if err := r.sandbox.CapCPU(limit, r.spec.Resources.CPUMax); err != nil && r.alive.Err() == nil {
		return fmt.Errorf("%s: %w", r.key, err)
	}
	return nil
}
