// Package catalog is an agent's copy of the jobs that it has been asked about, by DNS or by a template. It
// says which the stream is to follow, and keeps them on disk for when the servers are away. It knows nothing of either reader.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// A job that nobody asks about is forgotten after so long in touch with the servers.
const (
	keepKnown   = 24 * time.Hour
	keepUnknown = time.Minute
)

// ErrFull says that every place is taken by a job that a template reads, or that was asked about a moment ago.
var ErrFull = errors.New("the agent follows its limit of jobs")

// Service is what is known of a job. It is never changed, only replaced.
type Service struct {
	Exists    bool   `json:"exists"`
	FirstPort string `json:"first_port,omitempty"`
	// Members are in the order of their indexes.
	Members []peer.ServiceMember `json:"members"`
}

// Catalog is safe for concurrent use.
type Catalog struct {
	path   string
	wished chan struct{}

	mutex   sync.Mutex
	entries map[structs.JobID]*entry
	// followed is what the open stream has been asked for, and connected says that there is one.
	followed  map[structs.JobID]bool
	connected bool
	unsaved   bool
}

type entry struct {
	// service is nil until known is closed.
	service *Service
	known   chan struct{}
	stale   bool
	// members is nil until the open stream has sent the whole job.
	members map[int]peer.ServiceMember

	askedAt time.Time
	pins    map[chan struct{}]bool
}

// lasting reports whether it is stored. A template needs to know also of a job that does not exist.
func (e *entry) lasting() bool { return e.exists() || (e.service != nil && len(e.pins) > 0) }

// ask needs the mutex.
func (c *Catalog) ask(id structs.JobID) (*entry, error) {
	e := c.entries[id]
	if e == nil {
		if len(c.entries) >= peer.MaxServices && !c.evict() {
			return nil, ErrFull
		}
		e = &entry{known: make(chan struct{}), pins: map[chan struct{}]bool{}}
		c.entries[id] = e
		mailbox.Ring(c.wished)
	}
	e.askedAt = time.Now()
	return e, nil
}

func (e *entry) exists() bool { return e.service != nil && e.service.Exists }

// evict forgets one job. Names that are nobody's go first, so that a flood of them displaces none that is.
func (c *Catalog) evict() bool {
	var chosen structs.JobID
	var worst *entry
	for id, e := range c.entries {
		worse := worst == nil || (worst.exists() && !e.exists()) || (worst.exists() == e.exists() && e.askedAt.Before(worst.askedAt))
		if worse && len(e.pins) == 0 && (c.connected || !e.exists()) {
			chosen, worst = id, e
		}
	}
	delete(c.entries, chosen)
	return worst != nil
}

// Lookup returns a job, and has it followed from now on. It waits, until ctx ends, only if it has never heard of it.
func (c *Catalog) Lookup(ctx context.Context, id structs.JobID) (*Service, error) {
	c.mutex.Lock()
	e, err := c.ask(id)
	c.mutex.Unlock()
	if err != nil {
		return nil, err
	}

	select {
	case <-e.known:
	case <-ctx.Done():
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e.service == nil {
		return nil, ctx.Err()
	}
	return e.service, nil
}

// Pin keeps the jobs until ctx ends, and signals when any of them has changed.
func (c *Catalog) Pin(ctx context.Context, ids []structs.JobID) <-chan struct{} {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	changed := make(chan struct{}, 1)
	for _, id := range ids {
		if e, err := c.ask(id); err == nil { // Lookup tells of a failure.
			e.pins[changed] = true
			c.unsaved = c.unsaved || e.lasting()
			context.AfterFunc(ctx, func() {
				c.mutex.Lock()
				defer c.mutex.Unlock()
				delete(e.pins, changed)
				e.askedAt = time.Now()
			})
		}
	}
	return changed
}

// SetConnected says that a stream, which follows nothing yet, has opened, or that it has closed.
func (c *Catalog) SetConnected(connected bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	c.connected, c.followed = connected, map[structs.JobID]bool{}
	for _, e := range c.entries {
		e.members = nil
	}
	mailbox.Ring(c.wished)
}

// Wished signals when Wishes may have something.
func (c *Catalog) Wished() <-chan struct{} { return c.wished }

// Wishes returns what the open stream has yet to be told, or nil.
func (c *Catalog) Wishes() *peer.ServiceWishes {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	var wishes peer.ServiceWishes
	for id := range c.followed {
		if c.entries[id] == nil {
			wishes.Drop = append(wishes.Drop, id)
			delete(c.followed, id)
		}
	}
	for id, e := range c.entries {
		if c.connected && e.members == nil && (!c.followed[id] || e.service == nil) {
			wishes.Add, c.followed[id] = append(wishes.Add, id), true
		}
	}

	if len(wishes.Add)+len(wishes.Drop) == 0 {
		return nil
	}
	return &wishes
}

// Hear takes in what the stream brings.
func (c *Catalog) Hear(news *peer.ServiceNews) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	e := c.entries[news.Job]
	if e == nil || (e.members == nil && !news.Whole) || (news.Stale && e.service != nil && !e.stale) {
		return
	}

	if news.Whole {
		e.members = map[int]peer.ServiceMember{}
	}
	for _, index := range news.Gone {
		delete(e.members, index)
	}
	for _, member := range news.Set {
		e.members[member.Index] = member
	}
	if news.More {
		return
	}

	if e.service == nil {
		close(e.known)
	}
	members := slices.SortedFunc(maps.Values(e.members), func(a, b peer.ServiceMember) int { return cmp.Compare(a.Index, b.Index) })
	c.unsaved = c.unsaved || news.Exists || e.exists() || len(e.pins) > 0
	e.service, e.stale = &Service{Exists: news.Exists, FirstPort: news.FirstPort, Members: members}, news.Stale
	for pin := range e.pins {
		mailbox.Ring(pin)
	}
}

// forgetUnused does nothing while the servers are away, since what it drops could not be had again.
func (c *Catalog) forgetUnused(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	for id, e := range c.entries {
		idle := now.Sub(e.askedAt)
		if len(e.pins) == 0 && ((c.connected && idle > keepKnown) || (!e.exists() && idle > keepUnknown)) {
			delete(c.entries, id)
			c.unsaved = c.unsaved || e.exists()
			mailbox.Ring(c.wished)
		}
	}
}
