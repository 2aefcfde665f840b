package allocator

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// sampleSize is the fewest free machines that a task is chosen among, if there are so many.
const sampleSize = 2048

// window is a mirror of the free machines in a range of ids. Ids are hashes, so in a large pool that
// is a fair sample, and each planner need not index them all. It only ever widens.
type window struct {
	mirror

	// The range is the ids after start up to end. Once it has wrapped, it goes through the highest to the lowest.
	start, end     string
	wrapped, whole bool
}

// newWindow returns an empty one. Those of different owners start apart, so that they seldom want the same machines.
func newWindow(owner string) *window {
	hash := sha256.Sum256([]byte(owner))
	start := hex.EncodeToString(hash[:4])
	return &window{mirror: mirror{index: fleet.New()}, start: start, end: start}
}

func (w *window) covers(id string) bool {
	if w.wrapped {
		return w.whole || id > w.start || id <= w.end
	}
	return id > w.start && id <= w.end
}

// serve makes sure that the window is wide enough for a request of the entitlement.
func (w *window) serve(state *root.State, member *shard.Entitlement, profile *root.Profile, request *fleet.Request) {
	if profile != nil || isChoosy(request) || isConfined(&member.Spec) || isConfined(&member.Owner.Spec) {
		w.widen(state, profile, math.MaxInt) // A sample may have too few of the machines that suit it.
	} else if lacking := sampleSize + len(request.Tasks) - w.index.Len(); lacking > 0 {
		w.widen(state, profile, lacking)
	}
}

func isChoosy(request *fleet.Request) bool {
	rules, wanted := &request.Placement, &request.Spec.Resources
	return len(rules.Require)+len(rules.Prefer)+len(rules.Spread)+len(rules.Near)+len(rules.Apart) > 0 ||
		wanted.GPU > 0 || wanted.Exclusive || wanted.Reserved().Custom != "" || len(request.Spec.Volumes) > 0
}

func isConfined(entitlement *structs.Entitlement) bool {
	return len(entitlement.Datacenters) > 0 ||
		slices.ContainsFunc(entitlement.Quotas, func(quota structs.Quota) bool { return quota.Region != "" || quota.Type != "" })
}

// widen adds so many machines, or all that are left.
func (w *window) widen(state *root.State, profile *root.Profile, count int) {
	for !w.whole {
		for id, record := range state.Machines.FreeAfter(w.end) {
			if w.wrapped && id > w.start {
				break
			}
			if count == 0 {
				return
			}

			w.end = id
			if machine, belongs := offered(record, profile); belongs {
				w.index.Set(machine)
				count--
			}
		}
		w.whole, w.wrapped, w.end = w.wrapped, true, ""
	}
}
