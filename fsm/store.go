package fsm

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/twine/twine/structs"
)

// Schema describes one kind of replicated state.
type Schema[S any] struct {
	// Name tells this kind's snapshots from those of others.
	Name string
	// Fork returns a state that can be changed without changing its argument.
	Fork func(*S) *S
	// Commands has a pointer to the zero value of each command.
	Commands []Command[S]
	// Tables is all of the state, in the order in which it is saved and loaded.
	Tables []Table[S]
	// Level, if set, returns the feature level of a state. A build that does not support it stops.
	Level func(*S) int
}

// Store is a Machine that publishes each state as an immutable value, so that
// readers and planners take no lock.
type Store[S any] struct {
	schema   Schema[S]
	commands map[string]reflect.Type
	current  atomic.Pointer[version[S]]
	watchers watchers
}

type version[S any] struct {
	state *S
	index uint64
}

// NewStore returns a store that holds the zero state.
func NewStore[S any](schema Schema[S]) *Store[S] {
	store := &Store[S]{schema: schema, commands: map[string]reflect.Type{}}
	for _, command := range schema.Commands {
		store.commands[command.Kind()] = reflect.TypeOf(command).Elem()
	}
	store.current.Store(&version[S]{state: new(S)})
	return store
}

// Copy returns, in constant time, a store that starts from the same state and goes its own way.
func (s *Store[S]) Copy() *Store[S] {
	copied := &Store[S]{schema: s.schema, commands: s.commands}
	copied.current.Store(s.current.Load())
	return copied
}

// Do applies a command to a store that no log drives, such as a Copy, and reads its answer into a result that is not nil.
func (s *Store[S]) Do(now time.Time, command Command[S], result any) error {
	answers, err := s.Apply([]Entry{{Index: s.Applied() + 1, Time: now, Data: Encode(Origin{}, command)}})
	if err != nil {
		return err
	}
	return DecodeAnswer(answers[0], result)
}

// State returns the newest state, which nobody may change.
func (s *Store[S]) State() *S { return s.current.Load().state }

// StateAt returns the newest state with the index of its last entry.
func (s *Store[S]) StateAt() (*S, uint64) {
	current := s.current.Load()
	return current.state, current.index
}

// Applied implements Machine.
func (s *Store[S]) Applied() uint64 { return s.current.Load().index }

// Apply implements Machine.
func (s *Store[S]) Apply(entries []Entry) ([][]byte, error) {
	next := *s.current.Load()
	answers := make([][]byte, len(entries))
	var changes changeList
	everything := false

	for i, entry := range entries {
		step, command, err := s.decode(entry)
		if err != nil {
			return nil, fmt.Errorf("%s log entry %d: %w", s.schema.Name, entry.Index, err)
		}

		state := s.schema.Fork(next.state)
		value, err := run(entry, step, command, state)
		next.index = entry.Index
		if err != nil {
			answers[i] = Marshal(answer{Error: structs.AsError(err)})
			continue
		}

		if err := checkLevel("the cluster", s.schema.levelOf(state)); err != nil {
			return nil, err
		}

		next.state, everything = state, everything || step.everything
		if len(changes.ordered) == 0 {
			changes = step.changes
		} else {
			changes.add(step.changes.ordered...)
		}
		answers[i] = Marshal(answer{Value: encodeValue(value)})
	}

	s.current.Store(&next)
	if s.watchers.notify(changes.ordered); everything {
		s.watchers.notifyAll()
	}
	return answers, nil
}

func (s *Store[S]) decode(entry Entry) (*Step, Command[S], error) {
	var sealed envelope
	if err := Unmarshal(entry.Data, &sealed); err != nil {
		return nil, nil, err
	}
	if err := checkLevel("the entry", sealed.Level); err != nil {
		return nil, nil, err
	}

	kind, known := s.commands[sealed.Kind]
	if !known {
		return nil, nil, fmt.Errorf("unknown command %q: run a newer Twine", sealed.Kind)
	}
	command, _ := reflect.TypeAssert[Command[S]](reflect.New(kind))
	if err := Unmarshal(sealed.Body, command); err != nil {
		return nil, nil, err
	}

	return &Step{Now: entry.Time.UTC(), entry: &sealed}, command, nil
}

func run[S any](entry Entry, step *Step, command Command[S], state *S) (any, error) {
	if term := step.entry.Term; term != 0 && term != entry.Term {
		return nil, structs.Errorf(structs.CodeConflict, "decided in term %d but committed in term %d", term, entry.Term)
	}
	return command.Apply(step, state)
}
