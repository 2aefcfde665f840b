// Package apitest serves the real HTTP API, over TLS, from a small state in
// memory. It is for tests of the handler, the client and the command line, and
// nothing else imports it. It places and runs nothing: a test says what happens.
package apitest

import (
	"context"
	"slices"
	"sync"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// The tokens that a new Backend knows.
const (
	AdminSecret  = "admin-secret"
	ViewerSecret = "viewer-secret"
)

// State is all that a Backend holds.
type State struct {
	Tokens   map[string]structs.Identity
	Servers  []structs.Server
	Machines []structs.MachineStatus
	Windows  []structs.Window
	Profiles []structs.ProfileStatus
	Jobs     map[structs.JobID]*structs.JobStatus
	Logs     []structs.LogLine
	Events   []structs.Event

	Entitlements map[string]structs.EntitlementStatus
	MachineTypes map[string]structs.MachineType

	// Review gives the warnings or the refusal of an apply. By default it has neither.
	Review func(structs.ApplyEntitlementsRequest) (warnings []string, refusal error)
	// Settle is called on a job after each write to it. By default every task is healthy at once.
	Settle func(*structs.JobStatus)
	// Refusals are returned, one to each write, before any write succeeds.
	Refusals []error
	// StreamError ends each stream once its items are sent.
	StreamError error

	// Keys holds the idempotency key of each write that arrived.
	Keys []string
	// Reads counts the reads of jobs, and Watchers the watches that are open.
	Reads, Watchers int
}

// Backend implements the interfaces of package httpapi.
type Backend struct {
	mutex   sync.Mutex
	state   State
	watches map[chan struct{}]bool
}

// NewBackend returns a backend with two tokens and nothing else.
func NewBackend() *Backend {
	return &Backend{watches: map[chan struct{}]bool{}, state: State{
		Tokens: map[string]structs.Identity{
			AdminSecret:  {Token: "founder", Role: structs.RoleAdmin},
			ViewerSecret: {Token: "guest", Role: "viewer"},
		},
		Jobs:   map[structs.JobID]*structs.JobStatus{},
		Settle: Succeed,

		Entitlements: map[string]structs.EntitlementStatus{},
		MachineTypes: map[string]structs.MachineType{},
		Review:       func(structs.ApplyEntitlementsRequest) ([]string, error) { return nil, nil },
	}}
}

// Update changes the state and wakes every watch.
func (b *Backend) Update(change func(*State)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()

	change(&b.state)
	for watch := range b.watches {
		select {
		case watch <- struct{}{}:
		default:
		}
	}
}

// Look returns something of the state, and wakes nobody.
func Look[T any](b *Backend, look func(*State) T) T {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return look(&b.state)
}

func (b *Backend) watch(ctx context.Context) <-chan struct{} {
	b.mutex.Lock()
	defer b.mutex.Unlock()

	watch := make(chan struct{}, 1)
	b.watches[watch] = true
	b.state.Watchers++

	context.AfterFunc(ctx, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		delete(b.watches, watch)
		b.state.Watchers--
	})
	return watch
}

func (b *Backend) write(key string, change func(*State) error) (err error) {
	b.Update(func(s *State) {
		s.Keys = append(s.Keys, key)
		if len(s.Refusals) > 0 {
			err, s.Refusals = s.Refusals[0], s.Refusals[1:]
			return
		}
		err = change(s)
	})
	return err
}

// pageOf cuts a page from items, which are in the order of their keys.
func pageOf[T any](items []T, page paging.Page, key func(T) string) (_ []T, next string) {
	start := slices.IndexFunc(items, func(item T) bool { return key(item) > page.After })
	if start < 0 {
		return nil, ""
	}

	items = items[start:]
	if len(items) > page.Limit {
		items, next = items[:page.Limit], key(items[page.Limit-1])
	}
	return slices.Clone(items), next
}

// Authenticate implements httpapi.Auth.
func (b *Backend) Authenticate(_ context.Context, secret string) (structs.Identity, error) {
	identity := Look(b, func(s *State) structs.Identity { return s.Tokens[secret] })
	if identity.Token == "" {
		return identity, structs.Errorf(structs.CodeUnauthenticated, "the token is not known")
	}
	return identity, nil
}

// Presume implements httpapi.Auth.
func (b *Backend) Presume(secret string) (structs.Identity, bool) {
	identity := Look(b, func(s *State) structs.Identity { return s.Tokens[secret] })
	return identity, identity.Task.Job != ""
}

// AwaitEnd implements httpapi.Auth. It sees no end, so only a stream's own checks find one.
func (*Backend) AwaitEnd(ctx context.Context, _ structs.Identity) error {
	<-ctx.Done()
	return nil
}

// CheckChange implements httpapi.Jobs, by the job's newest spec.
func (b *Backend) CheckChange(_ context.Context, by structs.Identity, id structs.JobID) error {
	return Look(b, func(s *State) error {
		if job := s.Jobs[id]; job != nil {
			return by.Role.Permits(&job.Spec)
		}
		return nil
	})
}
