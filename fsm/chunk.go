package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"iter"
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

// LoadChunk adds a chunk to a state that has those before it.
func LoadChunk[S any](tables []Table[S], state *S, chunk []byte) error {
	var rows []frame
	if err := Unmarshal(chunk, &rows); err != nil {
		return err
	}
	for _, row := range rows {
		if err := loadFrame(tables, state, row); err != nil {
			return err
		}
	}
	return nil
}
