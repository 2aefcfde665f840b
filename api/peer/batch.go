package peer

import "time"

// batchBytes is how much a Batch holds back.
const batchBytes = 64 << 10

// Batch sends messages in few writes. It is for one goroutine, and holds no memory once it is flushed.
type Batch struct {
	Conn *Conn
	// Timeout is that of each write.
	Timeout time.Duration

	frames []byte
}

// Send is Conn.Send, except that the message may wait for Flush.
func (b *Batch) Send(message any) (err error) {
	if b.frames, err = appendFrame(b.frames, message, b.Conn.sendLimit); err != nil || len(b.frames) < batchBytes {
		return err
	}

	err = b.Conn.write(b.frames, b.Timeout)
	b.frames = b.frames[:0]
	return err
}

// Flush writes the messages that wait.
func (b *Batch) Flush() error {
	frames := b.frames
	if b.frames = nil; len(frames) == 0 {
		return nil
	}
	return b.Conn.write(frames, b.Timeout)
}
