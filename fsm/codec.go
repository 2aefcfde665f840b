package fsm

import (
	"fmt"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// Stored records are MessagePack maps keyed by field name, so that a reader skips
// the fields that it does not know. Canonical order makes equal records equal bytes.
var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.Canonical = true
	return h
}()

// Marshal returns the stored form of a record or command.
func Marshal(value any) []byte {
	var data []byte
	// Only a type that MessagePack cannot express fails, whatever its value.
	codec.NewEncoderBytes(&data, handle).MustEncode(value)
	return data
}

// Unmarshal reads what Marshal wrote.
func Unmarshal(data []byte, into any) error {
	if err := codec.NewDecoderBytes(data, handle).Decode(into); err != nil {
		return fmt.Errorf("decoding %T: %w", into, err)
	}
	return nil
}
