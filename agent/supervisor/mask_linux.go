package supervisor

import (
	"bytes"
	"time"

	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/structs"
)

// sink is where a pipe's content goes.
type sink interface {
	Append(output []byte)
	// Waiting reports whether Flush has anything to write, and since when.
	Waiting() (since time.Time, waiting bool)
	Flush()
}

// maskedSink holds a line back until it is whole, since a read may end in the middle of a secret.
type maskedSink struct {
	sink

	mask      *vault.Mask
	held      []byte
	heldSince time.Time
}

func masked(plain sink, mask *vault.Mask) sink {
	if mask == nil {
		return plain
	}
	return &maskedSink{sink: plain, mask: mask}
}

func (m *maskedSink) Append(output []byte) {
	m.held, m.heldSince = append(m.held, output...), time.Now()

	if end := bytes.LastIndexByte(m.held, '\n') + 1; end > 0 {
		m.sink.Append([]byte(m.mask.Apply(string(m.held[:end]))))
		m.held = bytes.Clone(m.held[end:])
	}

	// Of a line without end, only so much is kept as could be the start of a secret.
	if len(m.held) > 2*structs.MaxSecretBytes {
		text := []byte(m.mask.Apply(string(m.held)))
		kept := max(0, len(text)-structs.MaxSecretBytes)
		m.sink.Append(text[:kept])
		m.held = bytes.Clone(text[kept:])
	}
}

func (m *maskedSink) Waiting() (time.Time, bool) {
	if len(m.held) > 0 {
		return m.heldSince, true
	}
	return m.sink.Waiting()
}

func (m *maskedSink) Flush() {
	m.release()
	m.sink.Flush()
}

func (m *maskedSink) release() {
	if len(m.held) > 0 {
		m.sink.Append([]byte(m.mask.Apply(string(m.held))))
		m.held = nil
	}
}
