package fsm

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"

	"github.com/twine/twine/structs"
)

// interned has the facts that some record still refers to, by the hash of their stored form.
var interned = struct {
	sync.Mutex

	facts map[[sha256.Size]byte]weak.Pointer[structs.Facts]
}{facts: map[[sha256.Size]byte]weak.Pointer[structs.Facts]{}}

// Intern returns the one copy of the facts that every record in this process shares: those of
// root and of a shard, and those of like machines. Nobody may change it. Nil stands for none.
func Intern(facts *structs.Facts) *structs.Facts {
	var own structs.Facts
	if facts != nil {
		own = *facts
	}
	key := sha256.Sum256(Marshal(&own))

	interned.Lock()
	defer interned.Unlock()
	if shared := interned.facts[key].Value(); shared != nil {
		return shared
	}

	interned.facts[key] = weak.Make(&own)
	runtime.AddCleanup(&own, forgetFacts, key)
	return &own
}

func forgetFacts(key [sha256.Size]byte) {
	interned.Lock()
	defer interned.Unlock()
	if interned.facts[key].Value() == nil {
		delete(interned.facts, key)
	}
}
