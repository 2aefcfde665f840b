package peer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/twine/twine/structs"
)

// A frame is a big-endian length of four bytes, then one msgpack value.
const (
	frameHeaderBytes = 4
	usualFrameBytes  = 252
	// eagerFrameBytes is the most that is allocated on the word of a header alone.
	eagerFrameBytes = 64 << 10
)

var msgpack = &codec.MsgpackHandle{WriteExt: true}

// Making an encoder or decoder costs more than using it on a small message.
var (
	encoders = sync.Pool{New: func() any { return codec.NewEncoderBytes(nil, msgpack) }}
	decoders = sync.Pool{New: func() any { return codec.NewDecoderBytes(nil, msgpack) }}
)

func encodeFrame(message any, limit int) ([]byte, error) { return appendFrame(nil, message, limit) }

// appendFrame encodes into the room that frames has to spare, if that is enough.
func appendFrame(frames []byte, message any, limit int) ([]byte, error) {
	encoder, _ := encoders.Get().(*codec.Encoder)
	defer encoders.Put(encoder)

	frames = slices.Grow(frames, frameHeaderBytes+usualFrameBytes)
	body := frames[len(frames)+frameHeaderBytes : len(frames)+frameHeaderBytes]
	encoder.ResetBytes(&body)
	if err := encoder.Encode(message); err != nil {
		return frames, fmt.Errorf("encode a message: %w", err)
	}
	if len(body) > limit {
		return frames, frameTooLarge(int64(len(body)), limit)
	}
	return append(binary.BigEndian.AppendUint32(frames, uint32(len(body))), body...), nil
}

func readFrame(r io.Reader, limit int) ([]byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}

	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > int64(limit) {
		return nil, frameTooLarge(size, limit)
	}

	body, err := readBody(r, size)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

func readBody(r io.Reader, size int64) ([]byte, error) {
	if size <= eagerFrameBytes {
		body := make([]byte, size)
		_, err := io.ReadFull(r, body)
		return body, err
	}

	var body bytes.Buffer
	_, err := io.CopyN(&body, r, size)
	return body.Bytes(), err
}

// decodeFrame replaces what message points to. Fields that it does not know are skipped.
func decodeFrame(body []byte, limit int, message any) error {
	if err := checkShape(body, limit); err != nil {
		return err
	}

	// The decoder leaves absent fields alone, which would mix two messages in a reused variable.
	reflect.ValueOf(message).Elem().SetZero()

	decoder, _ := decoders.Get().(*codec.Decoder)
	defer decoders.Put(decoder)

	// The decoder's error can quote the frame, which may hold a secret.
	if decoder.ResetBytes(body); decoder.Decode(message) != nil {
		return structs.Errorf(structs.CodeInvalid, "a message does not have the form of a %T", message)
	}
	return nil
}

func frameTooLarge(size int64, limit int) error {
	return structs.Errorf(structs.CodeTooLarge, "a message of %d bytes is past the limit of %d", size, limit)
}
