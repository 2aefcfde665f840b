package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"slices"
)

// A chunk has about chunkRows rows, and ends early past chunkBytes.
const (
	chunkRows  = 128
	chunkBytes = 64 << 10
)

// Chunks yields some tables of a state in parts. Where a part ends depends on its last
// row alone, so a state that has changed a little since gives mostly the same parts.
func Chunks[S any](tables []Table[S], state *S) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var rows []frame
		bytes := 0

		for _, table := range tables {
			for row := range table.Save(state) {
				rows, bytes = append(rows, frame{Table: table.Name, Data: row}), bytes+len(row)
				if bytes < chunkBytes && crc32.ChecksumIEEE(row)%chunkRows != 0 {
					continue
				}
				if !yield(Marshal(rows)) {
					return
				}
				rows, bytes = rows[:0], 0
			}
		}
		if len(rows) > 0 {
			yield(Marshal(rows))
		}
	}
}

// ChunkHash returns the name of a chunk, by which it is also verified.
func ChunkHash(chunk []byte) string {
	sum := sha256.Sum256(chunk)
	return hex.EncodeToString(sum[:12])
}

// ReadChunk decodes as much of a chunk as it can ahead of time. The Loader adds
// the chunk to a state that has those before it, or says what is wrong with it.
func ReadChunk[S any](tables []Table[S], chunk []byte) Loader[S] {
	var rows []frame
	if err := Unmarshal(chunk, &rows); err != nil {
		return func(*S) error { return err }
	}

	loaders := make([]Loader[S], len(rows))
	for i, row := range rows {
		if at := slices.IndexFunc(tables, func(table Table[S]) bool { return table.Name == row.Table }); at >= 0 && tables[at].Prepare != nil {
			loaders[i] = tables[at].Prepare(row.Data)
		} else {
			loaders[i] = func(state *S) error { return loadFrame(tables, state, row) }
		}
	}

	return func(state *S) error {
		for _, load := range loaders {
			if err := load(state); err != nil {
				return err
			}
		}
		return nil
	}
}
