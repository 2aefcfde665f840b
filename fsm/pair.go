package fsm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

// guestKind marks an entry whose body is an entry of the guest. A build that knows no guests refuses it as unknown.
const guestKind = "guest"

// headerBytes is enough of a snapshot to hold its header.
const headerBytes = 512

// Pair is a Machine that keeps two stores in one log: a host, and a guest whose schema has another name. Neither
// can see the other. Until the guest has had an entry, the log and the snapshots are those of the host alone.
type Pair[H, G any] struct {
	host    *Store[H]
	guest   *Store[G]
	applied atomic.Uint64
}

// NewPair returns the Machine of two empty stores.
func NewPair[H, G any](host *Store[H], guest *Store[G]) *Pair[H, G] {
	return &Pair[H, G]{host: host, guest: guest}
}

// GuestLog is a Pair's log, as its guest writes to it.
type GuestLog struct{ Host Log }

// Propose implements Log.
func (l GuestLog) Propose(ctx context.Context, entry []byte) ([]byte, error) {
	return l.Host.Propose(ctx, ForGuest(entry))
}

// ForGuest returns an entry as a Pair passes it to its guest.
func ForGuest(entry []byte) []byte {
	return Marshal(envelope{Level: baseLevel, Kind: guestKind, Body: entry})
}

// Applied implements Machine.
func (p *Pair[H, G]) Applied() uint64 { return p.applied.Load() }

// Apply implements Machine.
func (p *Pair[H, G]) Apply(entries []Entry) ([][]byte, error) {
	var answers [][]byte
	for len(answers) < len(entries) {
		store, batch := p.nextBatch(entries[len(answers):])
		answered, err := store.Apply(batch)
		if err != nil {
			return nil, err
		}

		answers = append(answers, answered...)
		p.applied.Store(store.Applied())
	}
	return answers, nil
}

// nextBatch returns the first entries that are all for one store, with that store.
func (p *Pair[H, G]) nextBatch(entries []Entry) (store Machine, batch []Entry) {
	for _, entry := range entries {
		// The host says what is wrong with an entry that cannot be read.
		var sealed envelope
		addressee := Machine(p.host)
		if Unmarshal(entry.Data, &sealed) == nil && sealed.Kind == guestKind && sealed.Level <= FeatureLevel {
			addressee, entry.Data = p.guest, sealed.Body
		}

		if store != nil && store != addressee {
			break
		}
		store, batch = addressee, append(batch, entry)
	}
	return store, batch
}

// Snapshot implements Machine. The guest comes first, so that a build that knows no guests refuses the whole.
func (p *Pair[H, G]) Snapshot() func(io.Writer) error {
	host, guest := p.host.Snapshot(), p.guest.Snapshot()
	if p.guest.Applied() == 0 {
		return host
	}

	return func(w io.Writer) error {
		if err := guest(w); err != nil {
			return err
		}
		return host(w)
	}
}

// Restore implements Machine.
func (p *Pair[H, G]) Restore(r io.Reader) (err error) {
	// Each store reads from a buffered reader as it is, so the second begins where the first has ended.
	buffered := bufio.NewReader(r)

	guest := &version[G]{state: new(G)}
	if schemaOf(buffered) == p.guest.schema.Name {
		if guest, err = p.guest.read(buffered); err != nil {
			return fmt.Errorf("restoring the guest in the %s snapshot: %w", p.host.schema.Name, err)
		}
	}
	if err := p.host.Restore(buffered); err != nil {
		return err
	}

	p.guest.current.Store(guest)
	p.guest.watchers.notifyAll()
	p.applied.Store(max(p.host.Applied(), guest.index))
	return nil
}

// schemaOf returns the schema of the snapshot that comes next, or "" if none does. It consumes nothing.
func schemaOf(r *bufio.Reader) string {
	start, _ := r.Peek(headerBytes) // A snapshot may be shorter.

	var first frame
	var header snapshotHeader
	if Unmarshal(start, &first) != nil || Unmarshal(first.Data, &header) != nil {
		return ""
	}
	return header.Schema
}
