package consensus

import (
	"testing"

	"github.com/hashicorp/raft"
	"pgregory.net/rapid"
)

func TestTheTailNeverDisagreesWithTheLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cache := tail{limit: 8 * entryOverhead}
		terms := map[uint64]uint64{}
		var last, writes uint64

		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				last += rapid.SampledFrom([]uint64{1, 1, 1, 1, 5}).Draw(t, "step")
				writes++
				terms[last] = writes

				size := rapid.IntRange(0, 10*entryOverhead).Draw(t, "size")
				cache.add(&raft.Log{Index: last, Term: writes, Data: make([]byte, size)})
				if !cache.get(last, new(raft.Log)) {
					t.Fatal("the newest entry is not cached")
				}
			},
			"remove": func(t *rapid.T) {
				first, end := uint64(0), rapid.Uint64Range(0, last).Draw(t, "cut")
				if rapid.Bool().Draw(t, "suffix") {
					first, end, last = end+1, last, end
				}

				cache.remove(first, end)
				for index := first; index <= end; index++ {
					delete(terms, index)
				}
			},
			"": func(t *rapid.T) {
				var weight int64
				for index := range last + 10 {
					var log raft.Log
					if !cache.get(index, &log) {
						continue
					}
					if weight += weigh(log.Data); log.Index != index || log.Term != terms[index] {
						t.Fatalf("entry %d is cached as entry %d of term %d", index, log.Index, log.Term)
					}
				}
				if weight != cache.weight || weight > cache.limit && cache.count() > 1 {
					t.Fatalf("the tail weighs %d and believes %d", weight, cache.weight)
				}
			},
		})
	})
}
