package pooltest

import (
	"github.com/twine/twine/structs"
)

// CountEvents returns how many events of a type an entitlement has had.
func (w *World) CountEvents(entitlement, kind string) (count int) {
	for _, event := range w.Shard.State().Entitlement(entitlement).Events.After(0) {
		if event.Type == kind {
			count++
		}
	}
	return count
}

// ExpectEvents fails the test unless the default entitlement has had so many events of a type.
func (w *World) ExpectEvents(kind string, want int) {
	w.T.Helper()

	if got := w.CountEvents(structs.DefaultEntitlement, kind); got != want {
		w.T.Fatalf("%d events of type %s, want %d: %s", got, kind, want, w)
	}
}
