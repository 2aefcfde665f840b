package fsm

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// Map is an ordered, copy-on-write table. The zero value is empty.
type Map[K cmp.Ordered, V any] struct {
	tree btree.Map[K, V]
}

// Fork returns, in constant time, a Map that can be changed while m is read.
// m itself must not be changed afterwards.
func (m *Map[K, V]) Fork() Map[K, V] {
	// Copy writes to its receiver, which other goroutines may be reading.
	private := m.tree
	return Map[K, V]{tree: *private.Copy()}
}

// Get returns the value of key, or the zero value.
func (m *Map[K, V]) Get(key K) V {
	value, _ := m.tree.Get(key)
	return value
}

// Set stores the value of key.
func (m *Map[K, V]) Set(key K, value V) { m.tree.Set(key, value) }

// Delete removes key.
func (m *Map[K, V]) Delete(key K) { m.tree.Delete(key) }

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return m.tree.Len() }

// First returns the lowest key and its value, or zero values.
func (m *Map[K, V]) First() (K, V) {
	key, value, _ := m.tree.Min()
	return key, value
}

// Values yields every value in the order of the keys.
func (m *Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.tree.Scan(func(_ K, value V) bool { return yield(value) })
	}
}

// After yields, in order, the keys that are greater than after, with their values.
func (m *Map[K, V]) After(after K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		m.tree.Ascend(after, func(key K, value V) bool { return key == after || yield(key, value) })
	}
}

// MapTable returns the table of a Map whose values hold their own keys.
func MapTable[S any, K cmp.Ordered, V any](name string, of func(*S) *Map[K, V], key func(V) K) Table[S] {
	return TableOf(name,
		func(state *S) iter.Seq[V] { return of(state).Values() },
		func(state *S, row V) error {
			of(state).Set(key(row), row)
			return nil
		})
}
