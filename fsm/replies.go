package fsm

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"time"

	"github.com/twine/twine/structs"
)

// An idempotency key is remembered until any of these bounds is passed.
const (
	maxReplyAge   = time.Hour
	maxReplies    = 50_000
	maxReplyBytes = 16 << 20
)

// Replies remembers the answers to recent writes by their idempotency keys.
type Replies struct {
	byKey Map[string, *reply]
	byAge Map[uint64, *reply]
	last  uint64
	bytes int
}

type reply struct {
	Sequence uint64    `codec:"sequence"`
	Key      string    `codec:"key"`
	Request  []byte    `codec:"request"`
	Answer   []byte    `codec:"answer"`
	Time     time.Time `codec:"time"`
}

// Fork returns a copy that can be changed.
func (r *Replies) Fork() Replies {
	return Replies{byKey: r.byKey.Fork(), byAge: r.byAge.Fork(), last: r.last, bytes: r.bytes}
}

// Once runs write, unless the step's key has been seen: then it gives the first answer again.
func (r *Replies) Once(step *Step, write func() (any, error)) (any, error) {
	return r.OnceFor(step, step.entry.Body, write)
}

// OnceFor is Once for a command that holds more than the user's request, which is given as body.
func (r *Replies) OnceFor(step *Step, body []byte, write func() (any, error)) (any, error) {
	key := step.entry.Key
	if key == "" {
		return write()
	}

	request := sha256.Sum256(append([]byte(step.entry.Kind), body...))
	if first := r.byKey.Get(key); first != nil {
		if !bytes.Equal(first.Request, request[:]) {
			return nil, structs.Errorf(structs.CodeConflict,
				"this idempotency key was used for a different request: use a new key for each request")
		}
		return encoded(first.Answer), nil
	}

	value, err := write()
	if err != nil {
		return nil, err
	}

	given := encodeValue(value) // It has far more room than it needs, so only a copy is kept.
	r.add(&reply{Sequence: r.last + 1, Key: key, Request: request[:], Answer: bytes.Clone(given), Time: step.Now})
	r.expire(step.Now)
	return given, nil
}

func (r *Replies) add(added *reply) {
	r.byKey.Set(added.Key, added)
	r.byAge.Set(added.Sequence, added)
	r.last = added.Sequence
	r.bytes += len(added.Answer)
}

func (r *Replies) expire(now time.Time) {
	for r.byAge.Len() > 1 {
		_, oldest := r.byAge.First()
		if r.byAge.Len() <= maxReplies && r.bytes <= maxReplyBytes && now.Sub(oldest.Time) <= maxReplyAge {
			return
		}
		r.byAge.Delete(oldest.Sequence)
		r.byKey.Delete(oldest.Key)
		r.bytes -= len(oldest.Answer)
	}
}

// RepliesTable returns the table of a state's Replies.
func RepliesTable[S any](of func(*S) *Replies) Table[S] {
	return TableOf("replies",
		func(state *S) iter.Seq[*reply] { return of(state).byAge.Values() },
		func(state *S, row *reply) error {
			of(state).add(row)
			return nil
		})
}
