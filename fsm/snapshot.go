package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// Table is one part of a state, as rows. What can be derived from rows is not
// saved: Load rebuilds it.
type Table[S any] struct {
	Name string
	Save func(state *S) iter.Seq[[]byte]
	Load func(state *S, row []byte) error
	// Prepare, if set, does ahead of time the part of Load that needs no state. What it returns may be used for many states.
	Prepare func(row []byte) Loader[S]
}

// Loader adds rows to a state.
type Loader[S any] func(state *S) error

// PreparedTableOf is TableOf for rows that nothing changes once they are decoded, so that states can share them.
func PreparedTableOf[S, R any](name string, rows func(*S) iter.Seq[R], load func(*S, R) error) Table[S] {
	table := TableOf(name, rows, load)
	table.Prepare = func(data []byte) Loader[S] {
		var row R
		if err := Unmarshal(data, &row); err != nil {
			return func(*S) error { return err }
		}
		return func(state *S) error { return load(state, row) }
	}
	return table
}

// TableOf returns the Table whose rows are of type R.
func TableOf[S, R any](name string, rows func(*S) iter.Seq[R], load func(*S, R) error) Table[S] {
	return Table[S]{
		Name: name,
		Save: func(state *S) iter.Seq[[]byte] {
			return func(yield func([]byte) bool) {
				for row := range rows(state) {
					if !yield(Marshal(row)) {
						return
					}
				}
			}
		},
		Load: func(state *S, data []byte) error {
			var row R
			if err := Unmarshal(data, &row); err != nil {
				return err
			}
			return load(state, row)
		},
	}
}

// ValueTable returns the Table of one value. It has no row while that is the zero value.
func ValueTable[S any, V comparable](name string, of func(*S) *V) Table[S] {
	rows := func(state *S) iter.Seq[V] {
		return func(yield func(V) bool) {
			var zero V
			if value := *of(state); value != zero {
				yield(value)
			}
		}
	}
	return TableOf(name, rows, func(state *S, row V) error {
		*of(state) = row
		return nil
	})
}

// A snapshot is a stream of frames: the header, the rows, and an end frame whose
// data is the SHA-256 of all before it.
type frame struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.
	Table   string
	Data    []byte
}

const (
	headerFrame = "twine-snapshot"
	endFrame    = "end"
)

type snapshotHeader struct {
	Level  int    `codec:"level"`
	Schema string `codec:"schema"`
	Index  uint64 `codec:"index"`
}

// Snapshot implements Machine.
func (s *Store[S]) Snapshot() func(io.Writer) error {
	current := s.current.Load()
	return func(w io.Writer) error {
		_, err := s.write(w, current)
		return err
	}
}

// Hash returns a digest of the whole state. Replicas at one index have one hash.
func (s *Store[S]) Hash() string {
	sum, _ := s.write(io.Discard, s.current.Load()) // Discard never fails.
	return fmt.Sprintf("%x", sum)
}

func (s *Store[S]) frames(current *version[S]) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		header := snapshotHeader{Level: s.schema.levelOf(current.state), Schema: s.schema.Name, Index: current.index}
		if !yield(frame{Table: headerFrame, Data: Marshal(header)}) {
			return
		}
		for _, table := range s.schema.Tables {
			for row := range table.Save(current.state) {
				if !yield(frame{Table: table.Name, Data: row}) {
					return
				}
			}
		}
	}
}

func (s *Store[S]) write(w io.Writer, current *version[S]) ([]byte, error) {
	buffered := bufio.NewWriter(w)
	digest := sha256.New()
	both := io.MultiWriter(buffered, digest)

	for next := range s.frames(current) {
		if _, err := both.Write(Marshal(next)); err != nil {
			return nil, err
		}
	}

	sum := digest.Sum(nil)
	if _, err := buffered.Write(Marshal(frame{Table: endFrame, Data: sum})); err != nil {
		return nil, err
	}
	return sum, buffered.Flush()
}

// Restore implements Machine.
func (s *Store[S]) Restore(r io.Reader) error {
	restored, err := s.read(r)
	if err != nil {
		return fmt.Errorf("restoring the %s snapshot: %w", s.schema.Name, err)
	}

	s.current.Store(restored)
	s.watchers.notifyAll()
	return nil
}

// read loads no row until the checksum has vouched for all, since a table trusts its rows to be ones that it saved.
func (s *Store[S]) read(r io.Reader) (*version[S], error) {
	decoder := codec.NewDecoder(bufio.NewReader(r), handle)
	digest := sha256.New()
	restored := &version[S]{state: new(S)}

	var rows []frame
	for first := true; ; first = false {
		var next frame
		if err := decoder.Decode(&next); err != nil {
			return nil, fmt.Errorf("it is cut short or damaged: %w", err)
		}

		switch {
		case first:
			if err := s.loadHeader(restored, next); err != nil {
				return nil, err
			}
		case next.Table != endFrame:
			rows = append(rows, next)
		case bytes.Equal(next.Data, digest.Sum(nil)):
			return restored, s.loadRows(restored, rows)
		default:
			return nil, errors.New("it is damaged: the checksum does not match")
		}
		digest.Write(Marshal(next))
	}
}

func (s *Store[S]) loadHeader(into *version[S], first frame) error {
	var header snapshotHeader
	if first.Table != headerFrame || Unmarshal(first.Data, &header) != nil || header.Schema != s.schema.Name {
		return errors.New("it is some other kind of file")
	}
	into.index = header.Index
	return checkLevel("it", header.Level)
}

// loadRows lets go of each row as the state grows.
func (s *Store[S]) loadRows(into *version[S], rows []frame) error {
	for i, row := range rows {
		if err := loadFrame(s.schema.Tables, into.state, row); err != nil {
			return err
		}
		rows[i] = frame{}
	}
	return nil
}

func loadFrame[S any](tables []Table[S], state *S, row frame) error {
	i := slices.IndexFunc(tables, func(table Table[S]) bool { return table.Name == row.Table })
	if i < 0 {
		return fmt.Errorf("it has the unknown table %q", row.Table)
	}
	if err := tables[i].Load(state, row.Data); err != nil {
		return fmt.Errorf("table %q: %w", row.Table, err)
	}
	return nil
}
