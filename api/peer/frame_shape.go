package peer

import "github.com/twine/twine/structs"

const (
	maxFrameDepth = 32
	// frameBytesPerElement turns a limit on bytes into one on list elements. One
	// byte can stand for a whole struct, so bytes alone do not bound memory.
	frameBytesPerElement = 32
)

var errMalformedFrame = structs.Errorf(structs.CodeInvalid, "a message is not well-formed msgpack")

// shape walks a msgpack value without allocating. The decoder trusts the lengths
// that it reads and cannot bound a list, so it sees only what has passed here.
type shape struct {
	rest         []byte
	elementsLeft uint64
}

func checkShape(body []byte, limit int) error {
	s := shape{rest: body, elementsLeft: uint64(limit / frameBytesPerElement)}
	if err := s.value(1); err != nil {
		return err
	}
	if len(s.rest) > 0 {
		return errMalformedFrame
	}
	return nil
}

func (s *shape) value(depth int) error {
	if depth > maxFrameDepth {
		return structs.Errorf(structs.CodeTooLarge, "a message is nested more than %d deep", maxFrameDepth)
	}
	if len(s.rest) == 0 {
		return errMalformedFrame
	}

	kind := s.rest[0]
	s.rest = s.rest[1:]

	switch {
	case kind <= 0x7f, kind >= 0xe0, kind == 0xc0, kind == 0xc2, kind == 0xc3: // small integer, nil, boolean
		return nil
	case kind <= 0x8f: // small map
		return s.values(2*uint64(kind&0x0f), depth)
	case kind <= 0x9f: // small array
		return s.list(uint64(kind&0x0f), depth)
	case kind <= 0xbf: // short string
		return s.skip(uint64(kind & 0x1f))
	case kind == 0xc1: // unused
		return errMalformedFrame
	case kind <= 0xc6: // binary
		return s.skip(s.length(1 << (kind - 0xc4)))
	case kind <= 0xc9: // extension, after its type
		return s.skip(s.length(1<<(kind-0xc7)) + 1)
	case kind <= 0xcb: // float
		return s.skip(4 << (kind - 0xca))
	case kind <= 0xd3: // unsigned, then signed integer
		return s.skip(1 << ((kind - 0xcc) % 4))
	case kind <= 0xd8: // extension of a fixed size, after its type
		return s.skip(1<<(kind-0xd4) + 1)
	case kind <= 0xdb: // string
		return s.skip(s.length(1 << (kind - 0xd9)))
	case kind <= 0xdd: // array
		return s.list(s.length(2<<(kind-0xdc)), depth)
	default: // map
		return s.values(2*s.length(2<<(kind-0xde)), depth)
	}
}

// length reads a big-endian number. One that is cut off reads as more than any frame holds.
func (s *shape) length(width int) uint64 {
	if len(s.rest) < width {
		return 1 << 32
	}

	var length uint64
	for _, b := range s.rest[:width] {
		length = length<<8 | uint64(b)
	}
	s.rest = s.rest[width:]
	return length
}

func (s *shape) skip(size uint64) error {
	if size > uint64(len(s.rest)) {
		return errMalformedFrame
	}
	s.rest = s.rest[size:]
	return nil
}

func (s *shape) list(count uint64, depth int) error {
	if count > s.elementsLeft {
		return structs.Errorf(structs.CodeTooLarge, "the lists in a message have too many elements")
	}
	s.elementsLeft -= count
	return s.values(count, depth)
}

func (s *shape) values(count uint64, depth int) error {
	for range count {
		if err := s.value(depth + 1); err != nil {
			return err
		}
	}
	return nil
}
