package promise

import (
	"iter"
	"math/bits"
)

// set holds classes by their numbers. Sets that meet have the same length.
type set []uint64

func newSet(classes int) set { return make(set, (classes+63)/64) }

func (s set) has(class int) bool { return s[class/64]&(1<<(class%64)) != 0 }
func (s set) add(class int)      { s[class/64] |= 1 << (class % 64) }
func (s set) remove(class int)   { s[class/64] &^= 1 << (class % 64) }

// addCommon adds the classes that are in both a and b.
func (s set) addCommon(a, b set) {
	for i := range s {
		s[i] |= a[i] & b[i]
	}
}

func (s set) within(other set) bool {
	for i := range s {
		if s[i]&^other[i] != 0 {
			return false
		}
	}
	return true
}

func (s set) empty() bool { return !s.meets(s) }

func (s set) meets(other set) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s set) all() iter.Seq[int] { return s.common(s) }

// common yields the classes that are in both sets. It skips those that leave other meanwhile.
func (s set) common(other set) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range s {
			for word := s[i] & other[i]; word != 0; word &= (word - 1) & other[i] {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
