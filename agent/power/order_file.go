package power

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const (
	orderFileName   = "power.json"
	orderFileFormat = 1
	// Watts that move by one part in worthParts or less are not worth a write, and others one in each rewriteInterval.
	worthParts      = 10
	rewriteInterval = 5 * time.Second
)

// orderFile keeps the last order, near enough, for an agent that restarts with no servers.
type orderFile struct {
	path    string
	saved   peer.PowerOrder
	savedAt time.Time
}

type storedOrder struct {
	Format int             `json:"format"`
	Order  peer.PowerOrder `json:"order"`
}

// openOrderFile counts a file that cannot be read as empty, and says why.
func openOrderFile(dir string) (*orderFile, error) {
	path := filepath.Join(dir, orderFileName)
	stored, err := durable.ReadJSON[storedOrder](path, orderFileFormat)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &orderFile{path: path, saved: stored.Order}, err
}

// keep is to be called again with the same order if no other comes, since it may put a write off.
func (f *orderFile) keep(now time.Time, order peer.PowerOrder) error {
	// Priorities change with every job, and matter only under a limit.
	if !limited(&order) {
		order.Priorities = nil
	}
	if sameKind(&f.saved, &order) && (now.Sub(f.savedAt) < rewriteInterval || nearlySameWatts(&f.saved, &order)) {
		return nil
	}

	if err := durable.WriteJSON(f.path, storedOrder{Format: orderFileFormat, Order: order}); err != nil {
		return err
	}
	f.saved, f.savedAt = order, now
	return nil
}

func sameKind(a, b *peer.PowerOrder) bool {
	return a.Model == b.Model && (a.Share > 0) == (b.Share > 0) && maps.Equal(a.Priorities, b.Priorities) &&
		slices.EqualFunc(a.Caps, b.Caps, func(a, b capping.Cap) bool { return a.Priority == b.Priority })
}

func nearlySameWatts(a, b *peer.PowerOrder) bool {
	near := func(a, b structs.Watts) bool { return max(a-b, b-a) <= a/worthParts }
	return near(a.Share, b.Share) && slices.EqualFunc(a.Caps, b.Caps, func(a, b capping.Cap) bool { return near(a.Watts, b.Watts) })
}
