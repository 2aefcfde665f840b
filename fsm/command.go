package fsm

import (
	"context"
	"time"

	"github.com/twine/twine/structs"
)

// Command is a change to a state of type S.
type Command[S any] interface {
	// Kind is the command's stored name.
	Kind() string
	// Apply checks the command's preconditions, changes the state and returns the
	// answer. After an error, its changes are thrown away.
	//
	// A command may be committed twice, because a proposer that is unsure of the
	// outcome tries again. It must be harmless the second time, by its
	// preconditions or by Replies.
	Apply(step *Step, state *S) (any, error)
}

// Origin is what a proposer adds to a command.
type Origin struct {
	// Term, if set, voids the command unless it is committed in that Raft term. It
	// fences the decisions of a leader that has been deposed.
	Term uint64 `codec:"term,omitempty"`
	// Key is the idempotency key of a user's write.
	Key string `codec:"key,omitempty"`
}

// envelope is one log entry.
type envelope struct {
	Origin

	Level int    `codec:"level"`
	Kind  string `codec:"kind"`
	Body  []byte `codec:"body"`
}

// Encode returns the log entry for a command.
func Encode[S any](origin Origin, command Command[S]) []byte {
	return Marshal(envelope{Origin: origin, Level: baseLevel, Kind: command.Kind(), Body: Marshal(command)})
}

// answer is the result of one log entry.
type answer struct {
	Error *structs.Error `codec:"error,omitempty"`
	Value []byte         `codec:"value,omitempty"`
}

// encoded is an answer's value that has been marshalled already.
type encoded []byte

func encodeValue(value any) encoded {
	if done, ok := value.(encoded); ok {
		return done
	}
	return Marshal(value)
}

// DecodeAnswer returns the command's error, or reads its answer into a result that is not nil.
func DecodeAnswer(data []byte, result any) error {
	var decoded answer
	if err := Unmarshal(data, &decoded); err != nil {
		return err
	}
	if decoded.Error != nil {
		return decoded.Error
	}
	if result == nil {
		return nil
	}
	return Unmarshal(decoded.Value, result)
}

// Log commits entries, and returns what the state machine answered.
type Log interface {
	Propose(ctx context.Context, data []byte) ([]byte, error)
}

// Commit sends a command through the log, and reads its answer into a result that is not nil.
func Commit[S any](ctx context.Context, log Log, origin Origin, command Command[S], result any) error {
	return CommitEntry(ctx, log, Encode(origin, command), result)
}

// CommitEntry is Commit for a command that has been encoded.
func CommitEntry(ctx context.Context, log Log, entry []byte, result any) error {
	data, err := log.Propose(ctx, entry)
	if err != nil {
		return err
	}
	return DecodeAnswer(data, result)
}

// Step is the application of one command.
type Step struct {
	Now time.Time

	entry      *envelope
	changes    changeList
	everything bool
}

// ChangedEverything has every watcher look again, as after a restore.
func (s *Step) ChangedEverything() { s.everything = true }

// Changed notes that the command has changed something that may be watched.
func (s *Step) Changed(change Change) { s.changes.add(change) }
