package simtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"time"
)

// watchReplicas checks that every replica gives each entry the same answer, and that equal
// indexes have equal hashes: after each restore, at a chance moment, and at the end.
func watchReplicas(v invariant) {
	v.on.applied.add(func(again replay) {
		for i, first := range again.entries {
			if !bytes.Equal(first.answer, again.answers[i]) {
				v.fail("%s answers entry %d of %s differently",
					again.replica.server.name, first.Index, first.group.name)
			}
		}
	})

	hashes := map[*entry]string{}
	check := func(r *replica) {
		if r.applied == 0 || !r.server.life.alive() {
			return
		}

		last := r.group.entries[r.applied-1]
		if hashes[last] == "" {
			hashes[last] = hashOf(last.snapshot)
		}
		if hash := r.store.Hash(); hash != hashes[last] {
			v.fail("at index %d of %s, %s has the hash %s and the leader had %s",
				last.Index, r.group.name, r.server.name, hash, hashes[last])
		}
	}

	v.on.restored.add(check)
	v.after(v.upTo(30*time.Second), func() { check(oneOf(v.world, v.someShard().replicas...)) })

	v.on.finished.add(func(struct{}) {
		for _, g := range v.groups() {
			if len(g.entries) == 0 {
				continue
			}

			newest := g.entries[len(g.entries)-1]
			hashes[newest] = g.leader.store.Hash()
			v.tracef("%s ends with the hash %s", g.name, hashes[newest])

			for _, r := range g.replicas {
				if r != g.leader {
					check(r)
				}
			}
		}
	})
}

// hashOf returns the hash of a store as it was when a snapshot was captured, which is how the snapshot ends.
func hashOf(snapshot func(io.Writer) error) string {
	var data bytes.Buffer
	if err := snapshot(&data); err != nil {
		panic(err)
	}
	return fmt.Sprintf("%x", data.Bytes()[data.Len()-sha256.Size:])
}
