package simtest

import (
	"bytes"
	"crypto/sha256"
	"reflect"
	"testing"
)

func traced(seed uint64) (Result, [sha256.Size]byte) {
	var trace bytes.Buffer
	result := Run(seed, &trace)
	return result, sha256.Sum256(trace.Bytes())
}

// The trace has every entry's checksum, every desired set, every start and exit, and the final state hashes.
func TestASeedReplaysExactly(t *testing.T) {
	seedOf := map[[sha256.Size]byte]uint64{}

	for seed := uint64(1); seed <= 20; seed++ {
		first, hash := traced(seed)
		if _, again := traced(seed); again != hash {
			t.Errorf("seed %d has the trace hash %x, and then %x", seed, hash, again)
		}
		if untraced := Run(seed, nil); !reflect.DeepEqual(untraced, first) {
			t.Errorf("seed %d gives %+v with a trace, and %+v without", seed, first, untraced)
		}

		if other, seen := seedOf[hash]; seen {
			t.Errorf("seeds %d and %d have the same trace", other, seed)
		}
		seedOf[hash] = seed
	}
}
