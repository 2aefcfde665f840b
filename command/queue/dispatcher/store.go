package dispatcher

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	storeFile   = "queue.db"
	storeFormat = "1"
)

// Items are JSON by id, and batches by name. Output is by id, attempt and offset, and led by a byte that is 1 for standard error.
var (
	metaBucket    = []byte("meta")
	itemsBucket   = []byte("items")
	batchesBucket = []byte("batches")
	outputBucket  = []byte("output")

	formatKey = []byte("format")
	idKey     = []byte("id")
	lastIDKey = []byte("last_id")
)

// store is the file in the dispatcher's volume.
type store struct {
	db *bbolt.DB
	// id tells it from an earlier one of the same queue.
	id string
}

// update is what one transaction writes. A nil item or batch is deleted.
type update struct {
	lastID  int
	items   map[int]*record
	batches map[string]*structs.Batch
	output  []outputChange
}

// outputChange adds a chunk to an attempt or, with none, deletes all that it has.
type outputChange struct {
	attempt wire.Attempt
	chunk   *wire.Output
}

func openStore(dir string) (*store, error) {
	path := filepath.Join(dir, storeFile)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: 10 * time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}

	s := &store{db: db}
	if err := errors.Join(db.Update(s.prepare), syncDir(dir)); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return s, nil
}

// syncDir makes a new file's name outlive a loss of power.
func syncDir(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

func (s *store) prepare(tx *bbolt.Tx) error {
	if meta := tx.Bucket(metaBucket); meta != nil {
		if format := meta.Get(formatKey); string(format) != storeFormat {
			return fmt.Errorf("it has format %.20q, and this release of Twine reads %s; run the release that wrote it", format, storeFormat)
		}
		s.id = string(meta.Get(idKey))
		return nil
	}

	for _, name := range [][]byte{metaBucket, itemsBucket, batchesBucket, outputBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(metaBucket)
	s.id = rand.Text()
	return errors.Join(meta.Put(formatKey, []byte(storeFormat)), meta.Put(idKey, []byte(s.id)), meta.Put(lastIDKey, []byte("0")))
}

func keyOf(numbers ...int) (key []byte) {
	for _, number := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(number))
	}
	return key
}

// load gives every batch, and then every item by id.
func (s *store) load(onBatch func(structs.Batch), onItem func(record)) (lastID int, err error) {
	err = s.db.View(func(tx *bbolt.Tx) (err error) {
		if lastID, err = strconv.Atoi(string(tx.Bucket(metaBucket).Get(lastIDKey))); err != nil {
			return err
		}
		if err := decodeEach(tx.Bucket(batchesBucket), onBatch); err != nil {
			return err
		}
		return decodeEach(tx.Bucket(itemsBucket), onItem)
	})
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", s.db.Path(), err)
	}
	return lastID, nil
}

func decodeEach[T any](bucket *bbolt.Bucket, take func(T)) error {
	return bucket.ForEach(func(key, text []byte) error {
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			return fmt.Errorf("the record %x is damaged: %w", key, err)
		}
		take(value)
		return nil
	})
}

// write returns once all of the update is on disk.
func (s *store) write(u update) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		// A page is split only at the commit, so keys that come in order spare it from being shifted for each.
		for _, id := range slices.Sorted(maps.Keys(u.items)) {
			if err := putOrDelete(tx.Bucket(itemsBucket), keyOf(id), u.items[id]); err != nil {
				return err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(u.batches)) {
			if err := putOrDelete(tx.Bucket(batchesBucket), []byte(name), u.batches[name]); err != nil {
				return err
			}
		}
		for _, change := range u.output {
			if err := change.apply(tx.Bucket(outputBucket)); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(lastIDKey, []byte(strconv.Itoa(u.lastID)))
	})
}

func putOrDelete[T any](bucket *bbolt.Bucket, key []byte, value *T) error {
	if value == nil {
		return bucket.Delete(key)
	}

	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, text)
}

func (c outputChange) apply(bucket *bbolt.Bucket) error {
	if c.chunk != nil {
		stream := []byte{0}
		if c.chunk.Stderr {
			stream[0] = 1
		}
		return bucket.Put(keyOf(c.attempt.Item, c.attempt.Number, c.chunk.Offset), append(stream, c.chunk.Data...))
	}

	// A cursor may skip a key after it has deleted one, so they are listed first.
	var keys [][]byte
	prefix, cursor := keyOf(c.attempt.Item, c.attempt.Number), bucket.Cursor()
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
		keys = append(keys, bytes.Clone(key))
	}
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// readOutput returns the chunks of an attempt that begin from one offset up to another, and where they end.
func (s *store) readOutput(attempt wire.Attempt, from, to int) (chunks []structs.OutputChunk, next int, err error) {
	next = from
	err = s.db.View(func(tx *bbolt.Tx) error {
		end, cursor := keyOf(attempt.Item, attempt.Number, to), tx.Bucket(outputBucket).Cursor()
		key, value := cursor.Seek(keyOf(attempt.Item, attempt.Number, from))

		for ; key != nil && bytes.Compare(key, end) < 0 && len(chunks) < pieceChunks; key, value = cursor.Next() {
			if stderr := value[0] == 1; len(chunks) == 0 || chunks[len(chunks)-1].Stderr != stderr {
				chunks = append(chunks, structs.OutputChunk{Stderr: stderr})
			}
			last := &chunks[len(chunks)-1]
			last.Data = append(last.Data, value[1:]...)
			next = int(binary.BigEndian.Uint64(key[len(key)-8:])) + len(value) - 1
		}
		return nil
	})
	return chunks, next, err
}
