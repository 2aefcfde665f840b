package fsm

import (
	"fmt"
	"io"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// Stored records are MessagePack maps keyed by field name, so that a reader skips
// the fields that it does not know. Canonical order makes equal records equal bytes.
var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.Canonical = true
	return h
}()

// Making an encoder or decoder costs more than using it on a small record.
var (
	encoders = sync.Pool{New: func() any { return codec.NewEncoderBytes(nil, handle) }}
	decoders = sync.Pool{New: func() any { return codec.NewDecoderBytes(nil, handle) }}
)

// Marshal returns the stored form of a record or command.
func Marshal(value any) []byte {
	encoder, _ := encoders.Get().(*codec.Encoder)
	defer encoders.Put(encoder)

	var data []byte
	encoder.ResetBytes(&data)
	encoder.MustEncode(value) // Only a type that MessagePack cannot express fails, whatever its value.
	return data
}

// Unmarshal reads what Marshal wrote.
func Unmarshal(data []byte, into any) error {
	if len(data) == 0 {
		return fmt.Errorf("decoding %T: %w", into, io.ErrUnexpectedEOF) // A reset to nil would keep the old input.
	}

	decoder, _ := decoders.Get().(*codec.Decoder)
	defer decoders.Put(decoder)

	decoder.ResetBytes(data)
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("decoding %T: %w", into, err)
	}
	return nil
}
