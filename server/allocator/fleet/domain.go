package fleet

import (
	"strings"

	"github.com/twine/twine/structs"
)

// Places in structs.Levels.
const (
	datacenterDepth = 1
	msbDepth        = 2
	rackDepth       = 4
	machineDepth    = 5
)

// tally counts the tasks of the job that is being placed, in a domain or on a machine.
type tally struct {
	// request is whose counts these are. For any other they are zero.
	request uint64
	// live leaves out the tasks on machines that are down. Held does not, because those may return.
	live, held int32
}

func (t *tally) counts(request uint64) (live, held int32) {
	if t.request != request {
		return 0, 0
	}
	return t.live, t.held
}

func (t *tally) add(request uint64, live, held int32) {
	if t.request != request {
		*t = tally{request: request}
	}
	t.live, t.held = t.live+live, t.held+held
}

// domain is a set of machines that share a place in the topology, or the value of a label.
type domain struct {
	tally

	name     string
	machines int
	// gains counts the times that a machine has come, or has gained room.
	gains uint64
	// twin is the same domain in the index that takes machines from this one, for the tally's request.
	twin *domain
	// vacant are a rack's entries that no machine has.
	vacant []*entry
}

// entryBlock is the most entries that a rack makes at a time. An entitlement often has only a few of its machines.
const entryBlock = 8

func (d *domain) newEntry() *entry {
	if len(d.vacant) == 0 {
		size := min(entryBlock, max(1, d.machines-1))
		block, details := make([]entry, size), make([]detail, size)
		for i := range block {
			block[i].detail = &details[i]
			d.vacant = append(d.vacant, &block[i])
		}
	}

	e := d.vacant[0]
	d.vacant = d.vacant[1:]
	return e
}

func (x *Index) enterDomains(e *detail) {
	for depth := range e.domains {
		path := pathOf(&e.facts.Topology, depth)
		if x.byPath[path] == nil {
			x.byPath[path] = &domain{name: path}
		}
		e.domains[depth] = x.byPath[path]
		e.domains[depth].machines++
	}
}

func (x *Index) leaveDomains(e *entry) {
	for _, d := range e.domains {
		if d.machines--; d.machines == 0 {
			delete(x.byPath, d.name)
		}
	}

	rack := e.domains[rackDepth]
	*e.detail = detail{}
	rack.vacant = append(rack.vacant, e)
}

// pathOf names a domain by its whole path, because racks in different rows may share a name.
func pathOf(t *structs.Topology, depth int) string {
	return strings.Join([]string{t.Region, t.Datacenter, t.MSB, t.Row, t.Rack}[:depth+1], "/")
}

// Domain names the machine's domain at a level. Those that lack a label are together in the domain "".
func (m Machine) Domain(level structs.Level) string {
	switch depth := level.Depth(); {
	case depth < 0:
		return m.Facts.Labels[level.Label()]
	case depth == machineDepth:
		return m.ID
	default:
		return pathOf(&m.Facts.Topology, depth)
	}
}
