package fleet

import "strings"

// Limits are bounds that an Index knows nothing of, such as quotas. Once they refuse
// something, they must go on refusing it for the rest of the request.
type Limits interface {
	// Opens reports whether some machine of a datacenter, or with "" of the whole region, may be allowed.
	Opens(region, datacenter string) bool
	// Allows reports whether one more task may go on the machine.
	Allows(machine Machine) bool
	// Use is told of each machine that gets a task.
	Use(machine Machine)
}

// Pool is machines that a request may move into its Index. It takes one when no other has
// room, or when that is better by the job's preferences, for its spread or for its neighbours.
type Pool struct {
	Index *Index
	// Limits judge the pool's machines. Their Use is not called.
	Limits Limits
	// Take is told of each machine that is taken, and returns it as it is to be held. The task must fit that.
	Take func(machine Machine) Machine
	// Frugal takes a machine only when no other has room.
	Frugal bool
}

// shut reports whether the limits rule out a whole domain at a level of the layout.
func (s *search) shut(level int, d *domain) bool {
	if depth := level - len(s.layout.labels); depth < 0 || depth > datacenterDepth {
		return false
	}
	region, datacenter, _ := strings.Cut(d.name, "/")
	return !s.bounds.Opens(region, datacenter)
}
